"""Tests that the C++ in the manual compiles and runs."""

load("//tools/bazel:defs.bzl", "strida_cc_test")

def snippet_test(name, page, deps = [], **kwargs):
    """Tests the C++ blocks of a Markdown page, as snippets.awk describes.

    Args:
      name: The test's name.
      page: The page's label.
      deps: What the blocks include, beyond //tensor and //device/cpu.
      **kwargs: As for cc_test.
    """
    native.genrule(
        name = name + "_source",
        testonly = True,
        srcs = [page, "//docs:snippets.awk"],
        outs = [name + ".cc"],
        cmd = "awk -f $(location //docs:snippets.awk) $(location {}) >$@".format(page),
    )
    strida_cc_test(
        name = name,
        size = "small",
        srcs = [name + ".cc"],
        # A snippet names a result to show its type.
        copts = ["-Wno-unused-variable", "-Wno-unused-but-set-variable"],
        deps = deps + ["//device/cpu", "//tensor"],
        **kwargs
    )
