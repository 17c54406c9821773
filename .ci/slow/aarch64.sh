#!/usr/bin/env bash
# Usage: aarch64.sh [BAZEL_OPTION...]
# Compiles both backends for aarch64, and runs the CPU's tests under qemu-user.
# shellcheck source=tools/sdk/debian.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../tools/sdk/debian.sh"

require_debian g++-aarch64-linux-gnu qemu-user googletest
libraries=$(CONDA_SUBDIR=linux-aarch64 CONDA_OVERRIDE_GLIBC=2.36 environment aarch64)

# GoogleTest is built from Debian's source, and the rest is prebuilt.
googletest_module() {
  cp -r /usr/src/googletest "$1"
  echo 'module(name = "googletest")' >"$1/MODULE.bazel"
  cat >"$1/BUILD.bazel" <<'END'
package(default_visibility = ["//visibility:public"])
cc_library(
    name = "gtest",
    srcs = ["googlemock/src/gmock-all.cc", "googletest/src/gtest-all.cc"],
    copts = ["-O0"],
    includes = glob(["google*", "*/include"], exclude_directories = 0),
    textual_hdrs = glob(["*/include/**", "*/src/*"]),
)
cc_library(name = "gtest_main", srcs = ["googlemock/src/gmock_main.cc"], deps = [":gtest"])
END
}
create_once "$STRIDA_CACHE/debian-googletest" googletest_module

options=(
  --config=aarch64 --keep_going --show_progress_rate_limit=60
  # These touch no element, and GCC would take twice as long to optimize them.
  '--per_file_copt=^//(tensor|device/vulkan|device/testing:.*_tests),-^//tensor/core@-O0'
  "--override_module=googletest=$STRIDA_CACHE/debian-googletest" "$@"
)
./bazelw test "${options[@]}" --test_timeout=1800 \
  "--linkopt=-L$libraries/lib" --linkopt=-Wl,--no-warn-search-mismatch \
  "--run_under=qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=$libraries/lib" \
  //device/cpu:conformance_test
./bazelw build "${options[@]}" --config=syntax_only \
  //device/vulkan{,/kernels:all,/runtime:all,/shaders:all}
