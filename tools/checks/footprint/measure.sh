#!/usr/bin/env bash
# Usage: tools/checks/footprint/measure.sh [ROUNDS [COMPILER]]
# Prints what strida costs a program in compile time and in size, and fails if
# either is over its budget. ROUNDS is 5, and COMPILER the toolchain's Clang.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../../.ci/lib.sh"

readonly MAX_PERCENT=150 MAX_BYTES=5000000
toolchain=$(environment toolchain)
libraries=$(environment libraries)
rounds=${1:-5} compiler=${2:-$toolchain/bin/clang++}
ln -s "$STRIDA_ROOT" "$SCRATCH/strida"

# milliseconds FILE FLAG: the CPU time to compile FILE, with no precompiled header.
milliseconds() {
  local TIMEFORMAT='%3U %3S' user system
  { time "$compiler" -std=c++20 "$2" -I"$SCRATCH" -isystem "$libraries/include" \
    -c "tools/checks/footprint/$1" -o "$SCRATCH/object.o" 2>&3; } 3>&2 2>"$SCRATCH/time" || return
  read -r user system <"$SCRATCH/time"
  echo $((10#${user/[.,]/} + 10#${system/[.,]/}))
}

"$compiler" --version | sed -n 1p
for level in -O0 -O2; do
  for ((round = 0; round < rounds; ++round)); do
    for file in baseline one_expression; do
      milliseconds "$file.cc" "$level" >>"$SCRATCH/$file$level"
    done
  done
  baseline=$(sort -n "$SCRATCH/baseline$level" | sed -n 1p)
  ours=$(sort -n "$SCRATCH/one_expression$level" | sed -n 1p)
  percent=$((100 * ours / baseline))
  echo "$level: $ours ms, $percent% of the baseline's $baseline ms"
  ((percent <= MAX_PERCENT)) || fail "the budget is $MAX_PERCENT%"
done

# The budget is for the program. The prebuilt Abseil and Highway are shared
# libraries, whose size is their packagers' choice, and is only reported.
program=$(built //tools/checks/footprint:one_expression)
"$program"
mkdir "$SCRATCH/lib"
ldd "$program" | sed -En 's/^\s*lib(absl|hwy).* => (.*) \(0x.*/\2/p' |
  xargs -d '\n' cp -L -t "$SCRATCH/lib"
install "$program" "$SCRATCH/program"
"$toolchain/bin/strip" "$SCRATCH/program" "$SCRATCH"/lib/*
own=$(wc -c <"$SCRATCH/program") shared=$(cat "$SCRATCH"/lib/* | wc -c)
echo "stripped: $own bytes, and $shared of Abseil and Highway"
((own < MAX_BYTES)) || fail "the budget is $MAX_BYTES bytes"
