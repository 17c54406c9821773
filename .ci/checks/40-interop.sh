#!/usr/bin/env bash
# The Python and Rust libraries read what strida writes, and write what it reads.
exec "$(dirname "${BASH_SOURCE[0]}")/../../tools/interop/run.sh"
