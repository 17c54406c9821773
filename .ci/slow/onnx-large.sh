#!/usr/bin/env bash
# A model of 3 GB, to safetensors and back.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

strida=$(built //tools:strida)
peers_python tools/checks/onnx_files/large.py "$strida"
