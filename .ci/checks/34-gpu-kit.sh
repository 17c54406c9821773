#!/usr/bin/env bash
# The GPU kit is small, and runs each of its sections from an empty folder, with
# only a Vulkan loader and driver in its environment. So does its short form.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

archive=$(built //tools/gpu_kit:archive)
strida=$(built //tools:strida)
(($(stat -c %s "$archive") < 40000000)) || fail "the kit is over 40 MB"
libraries=$(environment libraries)
python=$(environment python)/bin/python
cd "$SCRATCH"
tar -xzf "$archive"
mkdir loader
cp -L "$libraries/lib/libvulkan.so.1" loader

# Nearly all the time goes to lavapipe's compiler, which nopt makes quicker.
on_lavapipe() {
  env -i LD_LIBRARY_PATH="$PWD/loader" GALLIVM_PERF=nopt \
    VK_DRIVER_FILES="$(echo "$libraries"/share/vulkan/icd.d/lvp_icd.*.json)" \
    "$@" | tee report
}
expect() {
  for pattern in "$@"; do
    grep -Eq "^$pattern" report || fail "no line of the report matches $pattern"
  done
}

on_lavapipe strida-gpu-kit/run.sh --python="$python" --torch_device=cpu \
  --workloads=matmul_f16,llm_f16,resnet50,add_tiny --tests='*.SumOf*'
expect {matmul_f16,llm_f16_generate,resnet50,resnet50/1,add_tiny}' .*x PyTorch' \
  'counters +kernels_tuned' 'conformance +1 passed, 0 failed'

on_lavapipe "$strida" devices --test
expect 'driver +llvmpipe' "note .* not a GPU's times" 'results +14 right, 0 wrong'
