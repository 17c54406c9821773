#!/usr/bin/env bash
# The Python libraries read what strida writes, and write what it reads. The Rust
# half of tools/checks/interop/run.sh takes too long to compile for every run.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

strida=$(built //tools:strida)
peers_python tools/checks/interop/python/check.py "$strida"
