#!/usr/bin/env bash
# Usage: llm.sh [tokenizer] [random] [cpu] [vulkan]
# examples/llm against transformers, on a real model from Hugging Face.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# In a folder of its own, since it asks for other versions than the peers have.
version=5.27.1
packages=$STRIDA_CACHE/transformers-$version
create_once "$packages" peers_python -m pip install --quiet "transformers==$version" --target

# Through `bazelw run`, which supplies lavapipe where there is no driver.
python="$(environment python)/bin/python -B"
PYTHONPATH=$packages ./bazelw run --noshow_progress \
  --run_under="$python $STRIDA_ROOT/examples/llm/tests/compare.py" //examples/llm -- "$@"
