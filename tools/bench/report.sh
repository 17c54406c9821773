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
exec "$prefix/bin/python" -B tools/bench/report.py bazel-bin/tools/bench "$@"
