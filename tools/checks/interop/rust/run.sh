#!/usr/bin/env bash
# Runs strida against the real Rust crates.
#
#   run.sh STRIDA             each side reads what the other writes
#   run.sh fixtures STRIDA    the same, and rewrites serde/burn/testdata/saved.*
#   run.sh benchmark [ROUNDS] times every representation and encoding on both sides
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../../../.ci/lib.sh"

readonly here=tools/checks/interop/rust
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$STRIDA_CACHE/cargo}
use_cargo

# crate COMMAND NAME ARGUMENT...
crate() {
  cargo "$1" --quiet --config="$here/config.toml" --manifest-path "$here/$2/Cargo.toml" "${@:3}"
}

check() {
  local strida=$1 format
  crate run representations -- check "$strida" "$SCRATCH"

  peers_python "$here/module.py" "$SCRATCH"
  for format in mpk bpk; do
    "$strida" convert "$SCRATCH/model.pt" "$SCRATCH/converted.$format" \
      --only '*weight' --only '*bias' --only '*running*' --transpose 'layers.*.weight' \
      --rename norm.weight=norm.gamma --rename norm.bias=norm.beta
  done
  crate run module -- "$SCRATCH"
  for format in mpk mpk.gz json json.gz bpk; do
    echo -n "burn's saved.$format: "
    "$strida" diff "$SCRATCH/converted.bpk" "$SCRATCH/saved.$format" | tail -n 1
  done
}

case ${1:-} in
  '') fail "usage: $0 STRIDA | fixtures STRIDA | benchmark [ROUNDS]" ;;
  benchmark)
    crate build representations --release
    binary=$(built //serde/repr:repr_benchmark)
    peers_python "$here/benchmark.py" "$binary" \
      "$CARGO_TARGET_DIR/release/strida-interop-representations" "${@:2}"
    ;;
  fixtures)
    check "$2"
    cp "$SCRATCH"/saved.* serde/burn/testdata/
    ;;
  *) check "$1" ;;
esac
