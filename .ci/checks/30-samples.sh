#!/usr/bin/env bash
# Files from public repositories read as the tools that wrote them read them.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

require_shared samples/check.py
strida=$(built //tools:strida)
peers_python "$SHARED/samples/check.py" "$strida"
