#!/usr/bin/env bash
# The headers stay quick to compile, and a CPU-only program stays small.
exec "$(dirname "${BASH_SOURCE[0]}")/../../tools/checks/footprint/measure.sh" 4
