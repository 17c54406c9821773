#!/usr/bin/env bash
# The tests that need no Vulkan, and the damaged files, under AddressSanitizer and
# UndefinedBehaviorSanitizer.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# shellcheck disable=SC2016 # The variable is the query's own.
./bazelw query --noshow_progress '
  let all = tests(//serde/... + //onnx/... + //tensor/... + //device/cpu/... +
    //tools/checks/fuzz:all + //tools/checks/exhaustion:all) in
  $all - filter("vulkan|gpu|shaders|distributed", $all) - attr(tags, manual, $all) +
    //tensor/tests:sanitizer_test
' >"$SCRATCH/tests"

# For time, damage_test leaves truncations to the formats' own tests. With no
# recycling of small objects, a warm plan does allocate.
./bazelw test --config=asan_cpu --show_progress_rate_limit=60 --keep_going \
  --test_filter='-*DamageTest.EveryTruncation*:*.AWarm*AllocatesNothing' \
  --target_pattern_file="$SCRATCH/tests"
