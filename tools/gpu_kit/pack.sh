#!/usr/bin/env bash
# Usage: pack.sh ARCHIVE PROGRAM FILE...
# Packs them with the shared libraries that PROGRAM needs, but for glibc's.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
kit=$scratch/strida-gpu-kit
mkdir -p "$kit/lib"
cp -L "${@:2}" "$kit"
ldd "$2" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread)\.so/ { print $3 }' |
  xargs -d '\n' cp -L -t "$kit/lib"
chmod -R u+w "$kit"
tar -C "$scratch" --owner=0 --group=0 --sort=name --mtime=@0 -czf "$1" strida-gpu-kit
