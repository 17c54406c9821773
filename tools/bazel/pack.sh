#!/usr/bin/env bash
# Usage: pack.sh NAME.tar.gz PROGRAM FILE...
# Packs them in a folder NAME, and in NAME/lib the shared libraries that PROGRAM
# needs, but for glibc's.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
name=$(basename "$1" .tar.gz)
mkdir -p "$scratch/$name/lib"
cp -L "${@:2}" "$scratch/$name"
ldd "$2" | sed -En '/^\s*(lib(c|m|dl|rt|pthread)\.so|\S*ld-linux)/d; s/.* => (.*) \(0x.*/\1/p' |
  xargs -r -d '\n' cp -L -t "$scratch/$name/lib"
chmod -R u+w "$scratch"
tar -C "$scratch" --owner=0 --group=0 --sort=name --mtime=@0 -czf "$1" "$name"
