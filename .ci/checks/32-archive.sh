#!/usr/bin/env bash
# The archive of the command works in another folder, with an empty environment
# and with no library but its own and glibc's.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

archive=$(built //tools:archive)
home=$(realpath "$SCRATCH")/"another place"
mkdir "$home" "$SCRATCH/work"
tar -xzf "$archive" -C "$home"
cp examples/digits/{model.onnx,pixels.npy,pytorch_probabilities.npy} "$SCRATCH/work"
cd "$SCRATCH/work"
ln -s "$home/strida/strida" link

env -i LD_DEBUG=libs LD_DEBUG_OUTPUT=loaded \
  ./link run model.onnx --input pixels.npy --output out.safetensors
env -i ./link diff out.safetensors pytorch_probabilities.npy --atol 1e-5

sed -n 's/.*calling init: //p' loaded.* >libraries
grep -qF "$home/strida/lib/" libraries || fail "it loaded none of its own libraries"
if grep -vF "$home/strida/lib/" libraries |
  grep -Ev '^(/usr)?/lib[^ ]*/(ld-linux[^/]*|lib(c|m|dl|rt|pthread))\.so'; then
  fail "the above are not in the archive"
fi
