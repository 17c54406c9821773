#!/usr/bin/env bash
# Usage: source_archive.sh NAME.tar.gz
# Packs the committed sources in a folder NAME, and prints Bazel's `integrity`.
set -euo pipefail
root=$(dirname "${BASH_SOURCE[0]}")/../..
name=$(basename "$1" .tar.gz)
git -C "$root" archive --format=tar.gz --prefix="$name/" HEAD >"$1"
digest=$(sha256sum <"$1" | cut -c1-64 | sed 's/../\\x&/g')
echo "sha256-$(printf '%b' "$digest" | base64)"
