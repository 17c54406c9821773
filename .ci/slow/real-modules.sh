#!/usr/bin/env bash
# Usage: real-modules.sh BAZEL...
# Tests examples/consumer with each Bazel executable, the system's compiler and
# the real modules, which Bazel downloads: through Bzlmod, and through WORKSPACE
# too before Bazel 9, which has none.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

(($#)) || fail "name one or more Bazel executables, by absolute path or on PATH"
cp -r examples/consumer "$SCRATCH/consumer"
cd "$SCRATCH/consumer"
sed -i "s|\"\.\./\.\.\"|\"$STRIDA_ROOT\"|" MODULE.bazel WORKSPACE

# For time, the tests have one SIMD target and no Vulkan. What else is public is
# only analyzed, with any Vulkan SDK that is found.
options=(
  --repo_env=VULKAN_SDK="$SCRATCH" --copt=-DHWY_COMPILE_ONLY_STATIC
  --keep_going --show_progress_rate_limit=60
)
for bazel; do
  version=$("$bazel" --version | grep -oE '[0-9]+(\.[0-9]+)+')
  routes=('--enable_bzlmod --noenable_workspace')
  if ((${version%%.*} < 9)); then routes+=('--noenable_bzlmod --enable_workspace'); fi
  for route in "${routes[@]}"; do
    echo "-- Bazel $version, $route"
    read -ra mode <<<"$route"
    "$bazel" build "${mode[@]}" --nobuild @strida @strida//tools:strida \
      @strida//tensor/{autograd,dlpack,fft,linalg,optim}
    "$bazel" test "${options[@]}" "${mode[@]}" --test_output=errors //:all
  done
  "$bazel" clean --expunge
  rm -f MODULE.bazel.lock
done
