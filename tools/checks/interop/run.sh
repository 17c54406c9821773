#!/usr/bin/env bash
# Runs strida against the real Python and Rust libraries, installed on demand.
#
#   run.sh            each side reads what the other writes
#   run.sh benchmark  times loading a model's weights beside the Python libraries
#   run.sh scale      checks time and memory on 5 GB and on 100,000 tensors
#   run.sh fixtures   rewrites serde/testing/data
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../../.ci/lib.sh"

readonly scripts=tools/checks/interop/python
case ${1:-check} in
  check)
    strida=$(built //tools:strida)
    peers_python "$scripts/check.py" "$strida"
    tools/checks/interop/rust/run.sh "$strida"
    ;;
  benchmark)
    binary=$(built //serde:load_benchmark)
    peers_python "$scripts/benchmark.py" "$binary" "${@:2}"
    ;;
  scale)
    strida=$(built //tools:strida)
    peers_python "$scripts/scale.py" "$strida" "${@:2}"
    ;;
  fixtures) peers_python "$scripts/make_fixtures.py" ;;
  *) fail "usage: $0 [check | benchmark [MODEL] | scale [FOLDER] | fixtures]" ;;
esac
