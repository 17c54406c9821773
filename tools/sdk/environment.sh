# shellcheck shell=bash
# Installs the pinned conda-forge environments in tools/sdk/environments.
# Source this file. Everything is kept under $STRIDA_CACHE, in folders named
# after a hash of their inputs, so that any number of checkouts can share it.

STRIDA_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
STRIDA_CACHE=${STRIDA_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/strida}

# Prints a short hash of standard input.
short_hash() { sha256sum | cut -c1-12; }

# Prints the path of micromamba, mamba or conda; fails if there is none.
find_installer() {
  type -P micromamba || type -P mamba || type -P conda ||
    type -P "${MAMBA_EXE:-}" || type -P "${CONDA_EXE:-}"
}

# create_once DIR COMMAND...: runs `COMMAND... DIR` to fill DIR, unless that has
# succeeded before. Concurrent callers wait, and an interrupted run is redone.
create_once() {
  local dir=$1
  [[ -e $dir/.complete ]] && return
  mkdir -p "$(dirname "$dir")" || return
  (
    flock 9 || exit
    [[ -e $dir/.complete ]] && exit
    rm -rf "$dir"
    "${@:2}" "$dir" >&2 9>&- && touch "$dir/.complete"
  ) 9>"$dir.lock"
}

# install_environment FILE DIR
install_environment() {
  local installer
  if ! installer=$(find_installer); then
    echo "strida: installing $1 needs micromamba, mamba or conda on PATH"
    return 1
  fi
  echo "strida: installing $(basename "$1" .yml) into $2 (first use only)"
  if ! CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
    "$installer" env create --quiet --prefix "$2" --file "$1" >"$2.log" 2>&1; then
    tail -n 20 "$2.log"
    echo "strida: $installer could not install $1; the full log is $2.log"
    return 1
  fi
}

# environment_dir NAME: prints where environments/NAME.yml is or will be.
environment_dir() {
  local file=$STRIDA_ROOT/tools/sdk/environments/$1.yml
  echo "$STRIDA_CACHE/$1-$(grep -v '^ *#' "$file" | short_hash)"
}

# environment NAME: installs environments/NAME.yml if need be; prints its prefix.
environment() {
  local dir
  dir=$(environment_dir "$1")
  create_once "$dir" install_environment \
    "$STRIDA_ROOT/tools/sdk/environments/$1.yml" && echo "$dir"
}

# Puts cargo on PATH, unless it is there.
use_cargo() {
  local dir
  type -P cargo >/dev/null && return
  dir=$(environment rust) && PATH=$PATH:$dir/bin
}
