"""The C++ rules that every strida package uses."""

load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_cc//cc:cc_test.bzl", "cc_test")

# A target's own copts come later, so they can override these.
_COPTS = [
    "-fno-exceptions",
    "-fno-rtti",
    "-Wall",
    "-Wextra",
    "-Wno-missing-field-initializers",
    "-Wno-sign-compare",
]

# GoogleTest's macros take several times longer to optimize than to run.
_TEST_COPTS = ["-O0", "-U_FORTIFY_SOURCE"]

# When it optimizes, GCC wrongly reports these inside absl::InlinedVector and
# std::string. Clang and the sanitizers check the same things.
_GCC_COPTS = [
    "-Wno-array-bounds",
    "-Wno-maybe-uninitialized",
    "-Wno-restrict",
    "-Wno-stringop-overflow",
    "-Wno-stringop-overread",
    "-Wno-uninitialized",
]

# clang-cl takes any other option behind "/clang:".
_CLANG_CL_SPELLINGS = {
    "-fexceptions": "/EHsc",
    "-fno-exceptions": "/EHs-c-",
    "-fno-rtti": "/GR-",
    "-frtti": "/GR",
}

def _copts_by_compiler(own):
    return select({
        Label("@rules_cc//cc/compiler:clang-cl"): [
            _CLANG_CL_SPELLINGS.get(copt, "/clang:" + copt)
            for copt in _COPTS + own
        ],
        Label("@rules_cc//cc/compiler:gcc"): _COPTS + _GCC_COPTS + own,
        Label("@rules_cc//cc/compiler:mingw-gcc"): _COPTS + _GCC_COPTS + own,
        "//conditions:default": _COPTS + own,
    })

def _copts(own):
    """The project's options and then `own`, which are spelled as for Clang."""
    if type(own) == "select":
        return _copts_by_compiler([]) + own
    return _copts_by_compiler(own)

def strida_cc_library(name, hdrs = [], textual_hdrs = [], hdrs_root = None, copts = [], features = [], **kwargs):
    """A cc_library whose headers are included as "strida/<package>/<file>.h".

    Args:
      name: The target's name.
      hdrs: Its headers. One listed in `srcs` would get no prefix, so a private
        header goes in the `hdrs` of a private target.
      textual_hdrs: Headers that do not compile alone, such as Highway's -inl.h.
      hdrs_root: The folder above that holds the public ones among `hdrs`, if
        this package implements headers that users include from there.
      copts: Options added to the project's.
      features: As for cc_library.
      **kwargs: As for cc_library.
    """
    cc_library(
        name = name,
        # Bazel 7 gives textual_hdrs no prefix.
        hdrs = hdrs + textual_hdrs,
        copts = _copts(copts),
        features = features + (["-parse_headers"] if textual_hdrs else []),
        include_prefix = ("strida/" + (hdrs_root or native.package_name())).rstrip("/"),
        strip_include_prefix = "/" + hdrs_root if hdrs_root else ".",
        **kwargs
    )

def strida_cc_binary(name, copts = [], **kwargs):
    """A cc_binary with the project's compiler options."""
    cc_binary(name = name, copts = _copts(copts), **kwargs)

def strida_cc_test(name, copts = [], deps = [], **kwargs):
    """A GoogleTest binary. Its own sources are optimized only if `copts` says so."""
    cc_test(
        name = name,
        copts = _copts(_TEST_COPTS + copts),
        deps = deps + [Label("@googletest//:gtest_main")],
        **kwargs
    )
