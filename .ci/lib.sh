# shellcheck shell=bash
# Helpers for the checks in .ci/checks. Source this file: it stops the script at
# the first error and moves to the repository root.
set -euo pipefail
# shellcheck source=tools/sdk/environment.sh
source "$(dirname "${BASH_SOURCE[0]}")/../tools/sdk/environment.sh"
cd "$STRIDA_ROOT"

readonly SKIPPED=77

# A folder that is removed when the script ends.
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT

fail() {
  echo "$*" >&2
  exit 1
}

skip() {
  echo "skipped: $*"
  exit "$SKIPPED"
}

# Runs Python with NumPy, PyTorch, ONNX and the other peers, installed on demand.
peers_python() {
  local prefix
  prefix=$(environment python) && "$prefix/bin/python" -B "$@"
}

# require_shared PATH: skips the check unless ../shared/PATH exists, and sets
# SHARED. That folder holds test data that is not ours to distribute.
require_shared() {
  SHARED=${STRIDA_SHARED:-$STRIDA_ROOT/../shared}
  [[ -e $SHARED/$1 ]] || skip "there is no $SHARED/$1"
}

# built LABEL: builds a binary and prints its absolute path.
built() {
  local path
  ./bazelw build --noshow_progress "$1" >&2 &&
    path=$(./bazelw cquery --ui_event_filters=-info --noshow_progress --output=files "$1") &&
    realpath "$path"
}
