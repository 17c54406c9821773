#!/usr/bin/env bash
# With no Vulkan SDK, //... skips the Vulkan targets and builds the rest, and
# whoever names one of them is told what to install.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

flags=(--repo_env=VULKAN_SDK="$SCRATCH" --noshow_progress)
./bazelw build "${flags[@]}" //...
./bazelw test "${flags[@]}" //device:registry_test //examples/digits:digits_test

# expect_error TEXT COMMAND...
expect_error() {
  if "${@:2}" 2>"$SCRATCH/errors"; then fail "${*:2} should have failed"; fi
  grep -F "$1" "$SCRATCH/errors" || fail "$(<"$SCRATCH/errors")"
}

expect_error install_the_Vulkan_SDK ./bazelw build "${flags[@]}" //device/vulkan
expect_error 'Vulkan SDK' bazel-bin/examples/digits/digits --device=vulkan
bazel-bin/tools/strida devices --test | grep '^no GPU .*Vulkan SDK'
