#!/usr/bin/env bash
# Usage: make_files.sh STRIDA FOLDER
# Writes a file in every format with a release's command. Run it once for each
# release, into a folder named for it, and never again: users have such files.
#
# FOLDER/files.tsv lists each file; its format and burn release, if those must be
# named; the fixture that it is a copy of; and which of that fixture's tensors the
# format could hold.
set -euo pipefail
strida=$(realpath "$1")
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../..")
data=$root/serde/testing/data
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
  printf '%s\t\t\t%s%s\n' "$2" "$1" "$names" >>files.tsv
}

# copy_one FIXTURE TENSOR FILE FORMAT [BURN_VERSION]
copy_one() {
  "$strida" convert "$data/$1" "$3" --only "$2" --to "$4" ${5:+--burn-version "$5"}
  printf '%s\t%s\t%s\t%s\t%s\n' "$3" "$4" "${5:-}" "$1" "$2" >>files.tsv
}

extensions=(safetensors safetensors.index.json npz pt bpk mpk onnx)
if [[ $("$strida" convert --help) == *gguf* ]]; then extensions+=(gguf); fi
for extension in "${extensions[@]}"; do copy dtypes.safetensors "dense.$extension"; done
copy dtypes.safetensors deflated.npz --compress
copy dtypes.pt dtypes.pt
copy views.pt views.pt
copy deflated.npz strings.npz
copy deflated.npz strings.onnx
copy sparse.pt sparse.pt
copy sparse.pt sparse.onnx
copy_one dtypes.npz c128 c128.npy npy
copy_one deflated.npz text strings.npy npy
copy_one dtypes.safetensors bf16 bf16.pb onnx-tensor
copy_one deflated.npz text strings.pb onnx-tensor
for layout in tensor-repr data-serialize tensor-data; do
  for encoding in json pretty-json bincode1 bincode2 msgpack msgpack-named cbor; do
    copy_one dtypes.safetensors f32 "$layout.$encoding" "$layout:$encoding" 0.21
  done
done
# These releases number or spell their dtypes differently.
for version in 0.15 0.16 0.17; do
  copy_one dtypes.safetensors bool "bool-$version.bincode2" tensor-data:bincode2 "$version"
done
"$strida" convert "$root/examples/digits/model.onnx" external.onnx --external-data
