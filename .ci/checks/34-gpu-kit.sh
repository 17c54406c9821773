#!/usr/bin/env bash
# The GPU kit is small, and runs from an empty folder with only a Vulkan loader
# and driver in its environment.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

archive=$(built //tools/gpu_kit:archive)
(($(stat -c %s "$archive") < 40000000)) || fail "the kit is over 40 MB"
libraries=$(environment libraries)
cd "$SCRATCH"
tar -xzf "$archive"
mkdir loader
cp -L "$libraries/lib/libvulkan.so.1" loader
env -i LD_LIBRARY_PATH="$PWD/loader" \
  VK_DRIVER_FILES="$(echo "$libraries"/share/vulkan/icd.d/lvp_icd.*.json)" \
  strida-gpu-kit/run.sh --nomeasure --torch_device=none --tests='*.SumOf*' |
  grep '^Conformance  1 passed, 0 failed'
