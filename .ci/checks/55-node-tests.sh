#!/usr/bin/env bash
# ONNX's own node tests: all on the CPU, and a sample on Vulkan, where each needs
# its shaders compiled.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

runner=$(built //tools/runtime_check:node_tests)
peers_python tools/runtime_check/node_tests.py "$runner" cpu
peers_python tools/runtime_check/node_tests.py "$runner" vulkan --every 7
