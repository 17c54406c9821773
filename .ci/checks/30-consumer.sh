#!/usr/bin/env bash
# Usage: 30-consumer.sh [git|archive|workspace...]   (default: all three)
# Builds and tests examples/consumer outside the checkout, with no Vulkan SDK. It
# takes the committed HEAD through Bzlmod from a git URL, through Bzlmod from a
# source archive, and through WORKSPACE.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

bazelw=$STRIDA_ROOT/bazelw
consumer=$SCRATCH/consumer
tools/bazel/source_archive.sh "$SCRATCH/strida.tar.gz" >"$SCRATCH/integrity"
git="remote = \"file://$STRIDA_ROOT\", commit = \"$(git rev-parse HEAD)\""
archive="urls = [\"file://$SCRATCH/strida.tar.gz\"], strip_prefix = \"strida\",
  integrity = \"$(<"$SCRATCH/integrity")\""
cp -r examples/consumer "$consumer"

# More headers of the consumer's own, wherever ours are before their prefix.
git ls-files '*.h' ':!examples' | while read -r header; do
  mkdir -p "$(dirname "$consumer/$header")"
  [[ -e $consumer/$header ]] ||
    echo '#error "strida included a header of its consumer"' >"$consumer/$header"
done

# Every public header must pass the consumer's warnings.
public='visible(@abseil-cpp//absl/status, kind(cc_library, //...)) - //third_party:all'
public+=' - //device/vulkan/... - //:strida - //onnx/runtime'
query() { "$bazelw" query --noshow_progress "$1"; }
query "labels(hdrs, $public)" | sed -E 's|^//(.*):(.*)|#include "strida/\1/\2"|' \
  >"$consumer/public_headers.cc"
cat >>"$consumer/BUILD.bazel" <<EOF
cc_library(
    name = "public_headers",
    testonly = True,
    srcs = ["public_headers.cc"],
    copts = STRICT,
    deps = [$(query "$public" | sed 's|.*|"@strida&",|')],
)
EOF

cd "$consumer"
trap '"$bazelw" clean --expunge 2>/dev/null; rm -rf "$SCRATCH"' EXIT
module=$(sed '/^local_path_override/,$d' MODULE.bazel)

flags=(
  --repo_env=VULKAN_SDK="$SCRATCH" --show_progress_rate_limit=60
  # A sandbox would hide the consumer's headers from strida's sources.
  --spawn_strategy=local
  # For speed: one SIMD target, and for strida's sources the unoptimized
  # precompiled header, which tools/sdk/clang.sh gives to GoogleTest's users.
  --copt=-O0 --copt=-U_FORTIFY_SOURCE --copt=-DHWY_COMPILE_ONLY_STATIC --force_pic
  --copt=-DSTRIDA_PCH --copt=-DSTRIDA_AS_IF_googletest '--per_file_copt=^//@-USTRIDA_PCH'
)

routes=("$@")
(($#)) || routes=(git archive workspace)
for route in "${routes[@]}"; do
  echo "-- $route"
  mode=()
  case $route in
    git) echo "$module"$'\n'"git_override(module_name = \"strida\", $git)" >MODULE.bazel ;;
    archive) echo "$module"$'\n'"archive_override(module_name = \"strida\", $archive)" >MODULE.bazel ;;
    workspace)
      sed -i '/^local_repository/,/^)/d' WORKSPACE
      cat - WORKSPACE >"$SCRATCH/WORKSPACE" <<EOF
load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
http_archive(name = "strida", $archive)
EOF
      mv "$SCRATCH/WORKSPACE" WORKSPACE
      mode=(--config=workspace)
      ;;
    *) fail "there is no route named $route" ;;
  esac
  "$bazelw" build "${flags[@]}" "${mode[@]}" --nobuild @strida @strida//tools:strida
  "$bazelw" test "${flags[@]}" "${mode[@]}" --test_output=errors --nocache_test_results //:all
done
