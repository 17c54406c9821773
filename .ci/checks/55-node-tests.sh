#!/usr/bin/env bash
# ONNX's own node tests: all on the CPU, and a sample on Vulkan, where each needs
# its shaders compiled.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# Through `bazelw run`, which supplies lavapipe where there is no driver.
check="$(environment python)/bin/python -B $STRIDA_ROOT/tools/runtime_check/node_tests.py"
node_tests() {
  ./bazelw run --noshow_progress --run_under="$check" //tools/runtime_check:node_tests -- "$@"
}
node_tests cpu
node_tests vulkan --every 7
