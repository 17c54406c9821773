#!/usr/bin/env bash
# Usage: tools/bench/report.sh [--rounds N] [--seconds S] [--no-compiled]
# Measures the CPU device beside its peers, and rewrites the figures in
# docs/performance.md and the chart docs/performance.svg. Use a quiet machine.
set -euo pipefail
# shellcheck source=tools/sdk/environment.sh
source "$(dirname "${BASH_SOURCE[0]}")/../sdk/environment.sh"
cd "$STRIDA_ROOT"

./bazelw build //tools/bench:{workloads,limits,eigen_peer,plan_latency}
prefix=$(environment python)
# With conda-forge's PyTorch, torch.compile's code finds SLEEF only if it is
# preloaded. Without it that code is scalar, which would flatter us.
export LD_PRELOAD=$prefix/lib/libsleef.so
# A shared cache would hand back scalar code from a run without it.
export TORCHINDUCTOR_CACHE_DIR=$STRIDA_CACHE/inductor
exec "$prefix/bin/python" -B tools/bench/report.py bazel-bin/tools/bench "$@"
