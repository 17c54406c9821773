#!/usr/bin/env bash
# A real model from Hugging Face: its conversion, and the time to load it.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

strida=$(built //tools:strida)
load_time=$(built //tools/checks/onnx_files:load_time)
peers_python tools/checks/onnx_files/minilm.py "$strida" "$load_time"
