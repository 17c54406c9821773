#!/usr/bin/env bash
# The parsers' and the ONNX runtime's tests, and the damaged files, under
# AddressSanitizer and UndefinedBehaviorSanitizer.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

./bazelw test --config=asan_parsers --show_progress_rate_limit=60 \
  --build_tests_only //serde/... //onnx/... //tools/fuzz:all
