#!/usr/bin/env bash
# ONNX's own test data, and what strida writes through ONNX's own tools.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

dump=$(built //tools/checks/onnx_files:dump)
strida=$(built //tools:strida)
peers_python tools/checks/onnx_files/test_data.py "$dump"
peers_python tools/checks/onnx_files/written.py "$strida"
