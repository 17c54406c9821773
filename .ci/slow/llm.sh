#!/usr/bin/env bash
# Usage: llm.sh [transformers [PART...] | llama.cpp [PART...]]
# examples/llm against those peers, on a real model from Hugging Face. The parts
# are listed in compare.py and compare_gguf.py, under examples/llm/tests.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# compare SCRIPT PACKAGES [ARGUMENT...]
# Through `bazelw run`, which supplies lavapipe where there is no driver.
compare() {
  local python
  python="$(environment python)/bin/python -B"
  PYTHONPATH=$2 ./bazelw run --noshow_progress \
    --run_under="$python $STRIDA_ROOT/examples/llm/tests/$1" //examples/llm -- "${@:3}"
}

# Each peer has a folder of its own, since it asks for other versions of packages.
against_transformers() {
  local version=5.27.1
  local packages=$STRIDA_CACHE/transformers-$version
  create_once "$packages" peers_python -m pip install --quiet "transformers==$version" --target
  compare compare.py "$packages" "$@"
}

# It is compiled for this processor, which takes some minutes.
against_llama_cpp() {
  local version=0.3.38
  local packages=$STRIDA_CACHE/llama-cpp-python-$version
  CMAKE_ARGS="-DGGML_NATIVE=ON -DLLAVA_BUILD=OFF" create_once "$packages" \
    peers_python -m pip install --quiet --no-binary llama-cpp-python \
    "llama-cpp-python==$version" gguf==0.19.0 --target
  compare compare_gguf.py "$packages" "$STRIDA_CACHE/smollm2-gguf" "$@"
}

case ${1:-} in
  transformers) against_transformers "${@:2}" ;;
  llama.cpp) against_llama_cpp "${@:2}" ;;
  "")
    against_transformers
    against_llama_cpp
    ;;
  *) fail "usage: llm.sh [transformers [PART...] | llama.cpp [PART...]]" ;;
esac
