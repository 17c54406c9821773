#!/usr/bin/env bash
# The parsers' and the ONNX runtime's tests, and the damaged files, under
# AddressSanitizer and UndefinedBehaviorSanitizer.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# For time, damage_test leaves truncations to the formats' own tests.
./bazelw test --config=asan_parsers --show_progress_rate_limit=60 \
  --test_filter='-*DamageTest.EveryTruncation*' \
  --build_tests_only //serde/... //onnx/... //tools/checks/fuzz:all
