#!/usr/bin/env bash
# ONNX's own node tests, and seeded comparisons with onnxruntime: all on the CPU,
# and a sample on Vulkan, where each needs its shaders compiled.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# Through `bazelw run`, which supplies lavapipe where there is no driver.
python="$(environment onnx)/bin/python -B"
check() {
  ./bazelw run --noshow_progress --run_under="$python $STRIDA_ROOT/tools/checks/onnx_runtime/$1" \
    //tools/checks/onnx_runtime:node_tests -- "${@:2}"
}
check node_tests.py cpu
check comparisons.py cpu
check node_tests.py vulkan --every 7
check comparisons.py vulkan --only com.microsoft --every 11
