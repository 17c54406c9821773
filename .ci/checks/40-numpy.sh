#!/usr/bin/env bash
# Every array API function against NumPy: 150 random cases of each on the CPU,
# and a sample on Vulkan, where most cases compile a shader.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

peers_python tools/checks/numpy/check.py --device=cpu --cases=150
peers_python tools/checks/numpy/check.py --device=vulkan --cases=1 --flushes-subnormals

peers_python tools/checks/numpy/fft_accuracy.py --device=cpu
peers_python tools/checks/numpy/fft_accuracy.py --device=vulkan --lengths 30 131 149 1024 1441 4099 16129

peers_python tools/checks/numpy/differences.py >"$SCRATCH/table.md"
if grep -vxFf docs/accuracy.md "$SCRATCH/table.md"; then
  fail "docs/accuracy.md lacks the intended differences above"
fi
