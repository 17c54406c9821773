#!/usr/bin/env bash
# Usage: 96-consumer.sh [ROUTE...]
# Builds and tests examples/consumer outside the checkout, with no Vulkan SDK, on
# the committed HEAD. The routes, of which the default is the first two:
#   git        Bzlmod, from a git URL
#   archive    Bzlmod, from a source archive; it shares git's objects
#   workspace  WORKSPACE, which can share none
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# For the header of //tensor/distributed.
MPI_HOME=${MPI_HOME:-$(environment mpi)}
export MPI_HOME

bazelw=$STRIDA_ROOT/bazelw
consumer=$SCRATCH/consumer
tools/bazel/source_archive.sh "$SCRATCH/strida.tar.gz" >"$SCRATCH/integrity"
git=$(grep ^git_override README.md |
  sed "s|<its URL>|file://$STRIDA_ROOT|; s|<a commit>|$(git rev-parse HEAD)|")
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
query() { "$bazelw" query --noshow_progress "$1"; }
query "labels(hdrs, $public)" | sed -E 's|^//(.*):(.*)|#include "strida/\1/\2"|; s|//|/|' \
  >"$consumer/public_headers.cc"
cat >>"$consumer/BUILD.bazel" <<EOF
cc_library(
    name = "public_headers",
    testonly = True,
    tags = ["manual"],
    srcs = ["public_headers.cc"],
    copts = STRICT,
    deps = [$(query "$public" | sed 's|.*|"@strida&",|')],
)
EOF

# The smallest consumer has two files.
mkdir "$SCRATCH/smallest"
(
  cd "$SCRATCH/smallest"
  trap '"$bazelw" clean --expunge 2>/dev/null' EXIT
  echo 'bazel_dep(name = "strida", version = "0.1.0")'$'\n'"$git" >MODULE.bazel
  echo 'cc_binary(name = "main", srcs = ["main.cc"], deps = ["@strida"])' >BUILD.bazel
  "$bazelw" build --nobuild --noshow_progress --repository_disable_download //:main
)

cd "$consumer"
trap '"$bazelw" clean --expunge 2>/dev/null; rm -rf "$SCRATCH"' EXIT
module=$(sed '/^local_path_override/,$d' MODULE.bazel)

flags=(
  --repo_env=VULKAN_SDK="$SCRATCH" --show_progress_rate_limit=60
  # A sandbox would hide the consumer's headers from strida's sources.
  --spawn_strategy=local
  # For speed: one SIMD target, and for strida's sources the unoptimized
  # precompiled header, which tools/sdk/clang.sh gives to GoogleTest's users.
  --copt=-DHWY_COMPILE_ONLY_STATIC --force_pic --features=-supports_dynamic_linker
  --copt=-DSTRIDA_PCH '--per_file_copt=external/@-O0,-U_FORTIFY_SOURCE,-DSTRIDA_AS_IF_googletest'
)

routes=("$@")
(($#)) || routes=(git archive)
for route in "${routes[@]}"; do
  echo "-- $route"
  mode=()
  case $route in
    git) echo "$module"$'\n'"$git" >MODULE.bazel ;;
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
  options=("${flags[@]}" "${mode[@]}")
  "$bazelw" build "${options[@]}" --nobuild @strida @strida//tools:strida
  if [[ $route == git ]]; then
    # With the Vulkan SDK, for its headers.
    "$bazelw" build --noshow_progress --output_groups=compilation_outputs //:public_headers
  fi
  "$bazelw" test "${options[@]}" --test_output=errors //:all
done
