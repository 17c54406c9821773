#!/usr/bin/env bash
# The tests tagged "threaded", under ThreadSanitizer. One SIMD target will do, and
# what touches no element is not optimized, to compile sooner.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

run() {
  ./bazelw test --config=tsan --show_progress_rate_limit=60 \
    '--per_file_copt=^//(device/cpu|tensor/fft|tensor/linalg)[/:]@-DHWY_COMPILE_ONLY_STATIC' \
    '--per_file_copt=^//(tensor|serde|onnx)[/:],-^//tensor/(core|linalg)@-O0,-DSTRIDA_AS_IF_googletest' \
    --build_tests_only --test_tag_filters=threaded "$@"
}

run -- //... -//tensor/linalg/...
# The rest of its tests would take many minutes.
run --test_filter='*OnAnyThreads*' //tensor/linalg/...
