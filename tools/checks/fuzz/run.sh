#!/usr/bin/env bash
# Usage: tools/checks/fuzz/run.sh TARGET [SECONDS] [LIBFUZZER_FLAG...]
# Fuzzes one target under AddressSanitizer and UndefinedBehaviorSanitizer, for
# ten minutes by default. Its corpus, which a later run continues from, and any
# input that fails are kept under $STRIDA_CACHE/fuzz.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../../.ci/lib.sh"

target=${1:?name a target: numpy, safetensors, pytorch, burn, gguf, repr, onnx or runtime}
folder=$STRIDA_CACHE/fuzz/$target
mkdir -p "$folder/corpus"

# Under the sanitizers, a model that makes the longest sequence allowed takes
# 2.5 GB and over 10 seconds.
limits=(-timeout=10)
if [[ $target == runtime ]]; then limits=(-timeout=60 -rss_limit_mb=4096); fi

# targets_test.cc holds the seeds to this -max_len.
UBSAN_OPTIONS=print_stacktrace=1 \
  ./bazelw run --config=fuzz //tools/checks/fuzz:fuzzer -- \
  --target="$target" --seeds="$folder/corpus" -artifact_prefix="$folder/" \
  -max_total_time="${2:-600}" -max_len=16384 "${limits[@]}" -malloc_limit_mb=256 \
  -print_final_stats=1 "${@:3}" "$folder/corpus"
