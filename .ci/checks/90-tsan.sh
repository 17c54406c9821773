#!/usr/bin/env bash
# The tests tagged "threaded", under ThreadSanitizer.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

./bazelw test --config=tsan --show_progress_rate_limit=60 \
  --build_tests_only --test_tag_filters=threaded //...
