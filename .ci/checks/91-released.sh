#!/usr/bin/env bash
# Usage: 91-released.sh [BAZEL_OPTION...]
# What was written for the last release works with this tree: that release's doc
# snippets, its examples/consumer, and an include of each of its public headers.
# 91-released.patch, if there is one, takes CHANGELOG.md's steps in those files.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

release=6cb4adc6d2c81ff451c42b84564ca44f40a33405
git cat-file -e "$release^{commit}" 2>/dev/null || skip "this clone lacks commit $release"

# The release becomes //released/... of this workspace, through a second package
# path, so that the ordinary build's objects serve.
released=$SCRATCH/released
mkdir "$released"
git archive "$release" | tar -xC "$released"
steps=$STRIDA_ROOT/.ci/checks/91-released.patch
if [[ -e $steps ]]; then git -C "$released" apply "$steps"; fi
bazel() { ./bazelw "$1" --package_path="%workspace%:$SCRATCH" --noshow_progress "${@:2}"; }

# Its labels lead into itself, apart from the snippets' dependencies and data.
sed -i -E '\#"//(docs|tools/bazel|:README|visibility)#! s#"//#"@strida//#g' \
  "$released"/docs/{BUILD.bazel,snippets.bzl}
find "$released" \( -name BUILD.bazel -o -name '*.bzl' \) -exec sed -i -E \
  -e 's#("|location )//#&released/#g' -e 's#released/:#released:#g' \
  -e 's#released/(visibility|conditions):#\1:#g' {} +

public() { echo "visible(@abseil-cpp//absl/status, $1)"; }
libraries="$(public 'kind(cc_library, //released/...)') - //released/third_party:all"
labels=$(bazel query "$libraries" | sed -E 's#released/?##')
headers=$(bazel query "labels(hdrs, $libraries)" | sed -E 's#^//released#strida#; s#:#/#')
[[ $headers == *strida/tensor/ops.h* ]] || fail "found no public headers in the release"
echo "$(wc -l <<<"$labels") public targets, with $(wc -l <<<"$headers") headers"

# Within one workspace, Bazel would also let //released use internal targets.
hidden=$(bazel query "let all = set($labels) in \$all - $(public "\$all")")
[[ -z $hidden ]] || fail "no longer public: $hidden"

consumer=$released/examples/consumer
xargs printf '#include "%s"\n' <<<"$headers" >"$consumer/public_headers.cc"
cat >>"$consumer/BUILD.bazel" <<EOF
cc_library(
    name = "public_headers",
    testonly = True,
    srcs = ["public_headers.cc"],
    copts = STRICT,
    deps = [$(xargs printf '"%s",' <<<"$labels")],
)
EOF
bazel test --keep_going "$@" //released/docs:all //released/examples/consumer:all
