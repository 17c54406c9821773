#include "strida/device/vulkan/kernels/recipe.h"

#include <cstdint>
#include <utility>
#include <variant>

#include "absl/status/statusor.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/footprint.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {

absl::StatusOr<Recipe> MakeRecipe(const backend::Kernel& kernel,
                                  const Capabilities& capabilities) {
  Draft draft{capabilities};
  STRIDA_RETURN_IF_ERROR(std::visit(
      [&](const auto& specific) { return AddPasses(draft, specific); },
      kernel));
  draft.recipe.footprints = FootprintsOf(kernel);
  return std::move(draft.recipe);
}

bool OffersComposite(backend::Composite composite, DType dtype, int64_t width,
                     const Capabilities& capabilities) {
  if (!IsFloat(dtype) || IsStorageOnly(dtype) ||
      (dtype == DType::kF64 && !capabilities.float64)) {
    return false;
  }
  switch (composite) {
    case backend::Composite::kSoftmax:
    case backend::Composite::kNormalize:
      // One group takes a row, so longer ones are better off as reductions.
      return width <= 256 * capabilities.group_size;
    case backend::Composite::kConvolution:
      return true;
    case backend::Composite::kAttention:
      // The output's features are summed in registers.
      return dtype != DType::kF64 && width <= 256;
  }
  return false;
}

}  // namespace strida::vulkan::internal
