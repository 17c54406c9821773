#!/usr/bin/env bash
# `strida convert` writes the bytes that Rust's encoders wrote.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

require_shared rust_vectors/check.py
strida=$(built //tools:strida)
peers_python "$SHARED/rust_vectors/check.py" "$strida"
