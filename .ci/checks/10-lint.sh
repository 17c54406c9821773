#!/usr/bin/env bash
# Every linter, on every file.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

tools/lint.sh
