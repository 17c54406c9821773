#include "strida/device/vulkan/kernels/recipe.h"

#include <algorithm>
#include <type_traits>
#include <utility>
#include <variant>

#include "absl/status/statusor.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/few_rows.h"
#include "strida/device/vulkan/kernels/footprint.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/routine.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {

absl::StatusOr<Recipe> MakeRecipe(const backend::Kernel& kernel,
                                  const Capabilities& capabilities,
                                  int candidate) {
  Draft draft{capabilities, candidate};
  STRIDA_RETURN_IF_ERROR(std::visit(
      [&](const auto& specific) { return AddPasses(draft, specific); },
      kernel));
  draft.recipe.footprints = FootprintsOf(kernel);
  return std::move(draft.recipe);
}

bool Supports(const backend::Kernel& kernel, const Capabilities& capabilities) {
  const auto computes = [&](DType dtype) {
    return dtype != DType::kF64 || capabilities.float64;
  };
  return std::visit(
      [&]<typename Kernel>(const Kernel& k) {
        if constexpr (std::is_same_v<Kernel, backend::AttentionKernel>) {
          // The output's features are summed in registers.
          return k.query.dtype != DType::kF64 &&
                 std::max(k.key_size, k.value_size) <= 256;
        } else if constexpr (std::is_same_v<Kernel, backend::MatMulKernel>) {
          return k.m <= kFewRows || !k.a_norm;
        } else if constexpr (std::is_same_v<Kernel, backend::RoutineKernel>) {
          return k.routine->add_shaders != nullptr;
        } else if constexpr (requires { k.columns; }) {
          // One group takes a row, so longer ones are better off as reductions.
          return computes(k.dtype) &&
                 k.columns <= 256 * capabilities.group_size;
        } else if constexpr (requires { k.dtype; }) {
          return computes(k.dtype);
        } else {
          return true;
        }
      },
      kernel);
}

}  // namespace strida::vulkan::internal
