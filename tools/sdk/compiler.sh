#!/usr/bin/env bash
# Usage: compiler.sh TOOLCHAIN LIBRARIES OUT
# Makes OUT/bin/clang, which is clang.sh, and the precompiled headers that it uses.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
toolchain=$1 libraries=$2 out=$3

mkdir -p "$out"/{bin,library,test}
install "$here/clang.sh" "$out/bin/clang"
cp "$here/precompiled.h" "$out"
ln -s "$toolchain" "$out/toolchain"
ln -s "$toolchain/lib" "$out/lib"
ln -s "$libraries/include/absl" "$out/library"
ln -s "$libraries"/include/{absl,gmock,gtest} "$out/test"

# precompile NAME HEADERS FLAGS...: with the flags that Bazel gives such sources.
precompile() {
  "$toolchain/bin/clang" -x c++-header --no-default-config \
    --sysroot="$(echo "$toolchain"/*-conda-linux-gnu/sysroot)" -std=c++20 -DNDEBUG \
    -fPIC -fstack-protector -fno-exceptions -fno-rtti -fclang-abi-compat=17 \
    -fpch-instantiate-templates -isystem "$out/$2" "${@:3}" \
    "$out/precompiled.h" -o "$out/$1.pch"
}

tsan=(-fsanitize=thread -DNDEBUG_SANITIZER)
precompile optimized library -O2 -D_FORTIFY_SOURCE=1 &
precompile test test -O0
wait $!
precompile optimized-tsan library -O1 "${tsan[@]}" &
precompile test-tsan test -O0 "${tsan[@]}"
wait $!
