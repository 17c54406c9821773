#!/usr/bin/env bash
# Packages depend on each other in one direction, and users pay for what they name.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# forbid TARGETS REGEX: fails if TARGETS depend on a label that matches REGEX.
forbid() {
  local deps
  deps=$(./bazelw query --noshow_progress --noimplicit_deps "deps($1)")
  [[ -n $deps ]] || fail "$1 names no target"
  if grep -E "$2" <<<"$deps"; then fail "$1 must not depend on the above"; fi
  echo "$1 depends on nothing that matches $2"
}

# Prints a query for the libraries under a package, apart from those for tests.
libraries() { echo "attr(testonly, 0, kind(cc_library, $1/...))"; }

forbid "$(libraries //tensor)" '^//(device|serde|onnx)[/:]'
# Within tensor/, each of these depends only on those after it.
above=
for layer in ops exec planner passes graph array backend core; do
  forbid "$(libraries "//tensor/$layer")" "^//tensor(:tensor\$|/(autograd|optim|distributed|quantized|sparse|linalg|fft|dlpack|print$above)[/:])"
  above+="|$layer"
done
forbid '//tensor + //device/cpu' 'protobuf|vulkan|eigen|^//third_party:|^//tensor/(autograd|optim|distributed|linalg|fft)[/:]'
forbid //tensor/optim 'eigen|mpi$|^//tensor/(distributed|linalg|fft)[/:]'
forbid //tensor/fft 'eigen|^//tensor/linalg[/:]'
forbid "$(libraries //serde)" '^//(device|onnx)[/:]|protobuf'
forbid "$(libraries //onnx) - //onnx/runtime/..." '^//device[/:]'
forbid //onnx/runtime 'vulkan'
