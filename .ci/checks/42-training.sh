#!/usr/bin/env bash
# Gradients, losses and optimizers against PyTorch's, and then a whole training
# run: all on the CPU, and a sample on Vulkan, where each case compiles shaders.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

peers_python tools/checks/numpy/gradients.py --device=cpu --cases=40
peers_python tools/checks/numpy/gradients.py --device=vulkan --cases=1
for device in cpu vulkan; do
  peers_python examples/train/against_pytorch.py \
    ./bazelw run --noshow_progress //examples/train -- --device="$device"
done
