#!/usr/bin/env bash
# Usage: tools/lint.sh [--fix] [PATH...]
# Runs every linter on the files under PATH (default: the whole repository).
# With --fix it only formats them, which is quick.
set -euo pipefail
# shellcheck source=tools/sdk/environment.sh
source "$(dirname "${BASH_SOURCE[0]}")/sdk/environment.sh"

fix=false
if [[ ${1:-} == --fix ]]; then
  fix=true
  shift
fi
paths=("${@:-$STRIDA_ROOT}")
realpath -e -- "${paths[@]}" >/dev/null
all_files=$(git ls-files --full-name --cached --others --exclude-standard -- "${paths[@]}")
cd "$STRIDA_ROOT"
bin=$(environment linters)/bin
failed=()

cpp='\.(cc|h)$'
starlark='(\.(bazel|bzl)|^WORKSPACE)$'
shell='(\.sh|^bazelw|^\.ci/run)$'
python='\.py$'
rust='(^|/)Cargo\.toml$'

# run NAME REGEX COMMAND...: passes COMMAND the files that match, if any do.
run() {
  local file files=() start=$SECONDS
  while read -r file; do
    if [[ $file =~ $2 && -f $file ]]; then files+=("$file"); fi
  done <<<"$all_files"
  ((${#files[@]})) || return 0
  "${@:3}" "${files[@]}" || failed+=("$1")
  $fix || echo "$1: ${#files[@]} files in $((SECONDS - start)) s"
}

python_tool() {
  local prefix
  prefix=$(environment python) && "$prefix/bin/python" "$@"
}

# Scripts import their neighbours, so each folder is a program of its own.
mypy_by_folder() {
  local dir status=0
  while read -r dir; do
    python_tool -m mypy --no-error-summary "$dir"/*.py || status=1
  done < <(dirname "$@" | sort -u)
  return $status
}

# cargo_each COMMAND ARGUMENTS MANIFEST...
cargo_each() {
  local manifest arguments status=0
  use_cargo || return
  read -ra arguments <<<"$2"
  for manifest in "${@:3}"; do
    # One folder, so that the crates share their dependencies and build scripts.
    CARGO_TARGET_DIR=$STRIDA_CACHE/cargo \
      cargo "$1" --manifest-path "$manifest" "${arguments[@]}" || status=1
  done
  return $status
}

if $fix; then
  run clang-format "$cpp" "$bin/clang-format" -i
  run buildifier "$starlark" "$bin/buildifier" --lint=fix
  run ruff-imports "$python" "$bin/ruff" check --quiet --select=I --fix
  run ruff-format "$python" "$bin/ruff" format --quiet
  run rustfmt "$rust" cargo_each fmt ''
else
  MPI_HOME=${MPI_HOME:-$(environment mpi)}
  export MPI_HOME
  run clang-format "$cpp" "$bin/clang-format" --dry-run --Werror
  run buildifier "$starlark" "$bin/buildifier" --mode=check --lint=warn
  run shellcheck "$shell" "$bin/shellcheck" --external-sources
  run ruff "$python" "$bin/ruff" check --quiet
  run ruff-format "$python" "$bin/ruff" format --quiet --check
  run mypy "$python" mypy_by_folder
  run rustfmt "$rust" cargo_each fmt --check
  run clippy "$rust" cargo_each clippy \
    '--config=tools/checks/interop/rust/config.toml --quiet --all-targets -- -D warnings'
  run direct-deps "$cpp" python_tool tools/lint/direct_deps.py
  run clang-tidy "$cpp" python_tool tools/lint/clang_tidy.py "$bin" "$STRIDA_CACHE/clang-tidy"
fi

if ((${#failed[@]})); then
  echo "lint failed: ${failed[*]}" >&2
  exit 1
fi
