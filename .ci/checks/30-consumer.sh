#!/usr/bin/env bash
# A program in another repository depends on the committed HEAD by its git URL,
# through MODULE.bazel and through WORKSPACE, with no Vulkan SDK.
#
# The two modes can share no object file. To save compiling the library twice,
# WORKSPACE only analyzes it and compiles the program, unless given --full.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

source="remote = \"file://$STRIDA_ROOT\", commit = \"$(git rev-parse HEAD)\""
bazelw=$STRIDA_ROOT/bazelw
cp examples/consumer/hello.cc "$SCRATCH"
cd "$SCRATCH"
trap '"$bazelw" clean --expunge 2>/dev/null; rm -rf "$SCRATCH"' EXIT

cat >MODULE.bazel <<EOF
bazel_dep(name = "rules_cc", version = "0.2.17")
bazel_dep(name = "strida", version = "0.1.0")
git_override(module_name = "strida", $source)
EOF
touch WORKSPACE.bzlmod
cat >WORKSPACE <<EOF
load("@bazel_tools//tools/build_defs/repo:git.bzl", "git_repository")
git_repository(name = "strida", $source)
load("@strida//third_party:dependencies.bzl", "strida_dependencies")
strida_dependencies()
EOF
cat >BUILD.bazel <<'EOF'
load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
cc_binary(
    name = "hello",
    srcs = ["hello.cc"],
    deps = ["@strida//device/cpu", "@strida//tensor"],
)
EOF
echo 'build --cxxopt=-std=c++20 --host_cxxopt=-std=c++20' >.bazelrc

# The consumer's own headers, at the paths that ours have before their prefix.
(cd "$STRIDA_ROOT" && git ls-files '*.h') | while read -r header; do
  mkdir -p "$(dirname "$header")"
  echo '#error "strida included a header of its consumer"' >"$header"
done

flags=(--repo_env=VULKAN_SDK="$SCRATCH" --noshow_progress)

run_hello() {
  local result
  result=$("$bazelw" run "${flags[@]}" //:hello)
  echo "$result"
  [[ $(tr -cs 0-9 ' ' <<<"$result") == *" 8 11 16 23 "* ]] || fail "wrong result"
}

"$bazelw" build "${flags[@]}" --nobuild @strida
run_hello

flags+=(--config=workspace)
"$bazelw" build "${flags[@]}" --nobuild @strida
"$bazelw" build "${flags[@]}" --output_groups=compilation_outputs //:hello
if [[ ${1:-} == --full ]]; then run_hello; fi
