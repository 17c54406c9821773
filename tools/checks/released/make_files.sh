#!/usr/bin/env bash
# Usage: make_files.sh STRIDA FOLDER
# Writes a file in every format with a release's command. Run it once for each
# release, into a folder named for it, and never again: users have such files.
#
# FOLDER/files.tsv lists each file, its format if that must be named, the fixture
# that it is a copy of, and which of that fixture's tensors the format could hold.
set -euo pipefail
strida=$(realpath "$1")
data=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../../serde/testing/data")
mkdir "$2"
cd "$2"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# copy FIXTURE FILE [FLAG...]
copy() {
  local name only=() names=
  while IFS=$'\t' read -r _ name _; do
    "$strida" convert "$data/$1" "$scratch/$2" --only "$name" "${@:3}" &>/dev/null || continue
    only+=(--only "$name")
    names+=$'\t'$name
  done < <(grep "^$1"$'\t' "$data/expected.tsv")
  "$strida" convert "$data/$1" "$2" "${only[@]}" "${@:3}"
  printf '%s\t\t%s%s\n' "$2" "$1" "$names" >>files.tsv
}

# copy_one TENSOR FILE FORMAT [FLAG...]
copy_one() {
  "$strida" convert "$data/dtypes.safetensors" "$2" --only "$1" --to "$3" "${@:4}"
  printf '%s\t%s\tdtypes.safetensors\t%s\n' "$2" "$3" "$1" >>files.tsv
}

for extension in safetensors safetensors.index.json npz pt bpk mpk onnx; do
  copy dtypes.safetensors "dense.$extension"
done
copy dtypes.safetensors deflated.npz --compress
copy sparse.pt sparse.pt
copy_one c64 c64.npy npy
copy_one bf16 bf16.pb onnx-tensor
for layout in tensor-repr data-serialize tensor-data; do
  for encoding in json pretty-json bincode1 bincode2 msgpack msgpack-named cbor; do
    copy_one f32 "$layout.$encoding" "$layout:$encoding" --burn-version 0.21
  done
done
