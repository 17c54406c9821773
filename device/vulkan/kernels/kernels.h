#ifndef STRIDA_DEVICE_VULKAN_KERNELS_KERNELS_H_
#define STRIDA_DEVICE_VULKAN_KERNELS_KERNELS_H_

// For each kernel, the function that adds its passes to a recipe.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace strida::vulkan::internal {

// A recipe in the making.
struct Draft {
  // Whether the kernel may take `path`. Ask last, and then take it: the device
  // tests each path that a recipe names before it runs that recipe.
  bool Take(FastPath path) {
    if (capabilities.dropped[static_cast<size_t>(path)]) return false;
    recipe.fast_paths.set(static_cast<size_t>(path));
    return true;
  }

  // Which of `count` ways to do the work this recipe is to have. They must give
  // the same bits, and the first is the best guess. Ask at most once.
  int Choose(int count) {
    recipe.candidates = count;
    return candidate < count ? candidate : 0;
  }

  const Capabilities& capabilities;
  int candidate = 0;
  Recipe recipe;
};

absl::Status AddPasses(Draft& draft, const backend::MapKernel& kernel);
absl::Status AddPasses(Draft& draft, const backend::ReduceKernel& kernel);
absl::Status AddPasses(Draft& draft, const backend::MatMulKernel& kernel);
absl::Status AddPasses(Draft& draft, const backend::GatherKernel& kernel);
absl::Status AddPasses(Draft& draft, const backend::ScatterKernel& kernel);
absl::Status AddPasses(Draft& draft, const backend::ScanKernel& kernel);
absl::Status AddPasses(Draft& draft, const backend::SortKernel& kernel);
absl::Status AddPasses(Draft& draft, const backend::SoftmaxKernel& kernel);
absl::Status AddPasses(Draft& draft, const backend::NormalizeKernel& kernel);
absl::Status AddPasses(Draft& draft, const backend::ConvolutionKernel& kernel);
absl::Status AddPasses(Draft& draft, const backend::AttentionKernel& kernel);
absl::Status AddPasses(Draft& draft, const backend::RoutineKernel& kernel);

// The program whose result is its one instruction, a source.
inline backend::Program Passing(backend::Op op, DType dtype) {
  return {.instructions = {{op, dtype}}, .results = {0}};
}

// What becomes of a sum. The arrays have strides for the output's axes.
struct Destination {
  backend::Program epilogue;
  std::vector<Array> inputs;
  Array output;
};

// A ReduceKernel with an epilogue, which products use as well.
struct ReduceJob {
  Dims shape;
  int num_reduced;
  backend::Reduction reduction;
  backend::Program program;
  std::vector<Array> inputs;
  Destination destination;
};
absl::Status AddPasses(Draft& draft, ReduceJob job);

// Sorts `count` u32 `keys` into new scratch arrays, keeping equal ones in
// order.
struct SortedKeys {
  Array keys;
  Array indices;  // Where each came from.
};
absl::StatusOr<SortedKeys> SortKeys(Draft& draft, const Array& keys,
                                    int64_t count);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_KERNELS_KERNELS_H_
