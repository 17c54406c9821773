#!/usr/bin/env bash
# The README's commands work as typed. //docs:readme_test runs its C++, and
# 96-consumer.sh uses its git_override.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

grep -E '^\./bazelw (build|run) ' README.md >"$SCRATCH/bazel.sh"
grep '^bazel-bin/' README.md >"$SCRATCH/strida.sh"
bash -ex "$SCRATCH/bazel.sh"

# In a folder of their own, since they write files.
ln -s "$PWD"/{bazel-bin,examples} "$SCRATCH"
cd "$SCRATCH"
bash -ex strida.sh
