#!/usr/bin/env bash
# Every linter on every file, but clang-tidy only on the latest sources.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

tools/lint.sh --quick
