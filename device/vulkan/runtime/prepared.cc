#include "strida/device/vulkan/runtime/prepared.h"

#include <mutex>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/runtime/launcher.h"
#include "strida/device/vulkan/runtime/vulkan_buffer.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {
namespace {

// Whether every quad that the recipe moves is aligned and within its block.
bool Fits(const Recipe& recipe, absl::Span<const backend::Binding> operands) {
  for (const Pass& pass : recipe.passes) {
    for (const Pass::Reference& reference : pass.references) {
      if (reference.quad_bytes == 0 ||
          reference.source.kind != Source::Kind::kOperand) {
        continue;
      }
      const backend::Binding& binding = operands[reference.source.number];
      if (((binding.offset + reference.begin) & (reference.quad_bytes - 1)) !=
              0 ||
          binding.offset + reference.end > BlockOf(binding).size) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

absl::StatusOr<const Runnable*> Prepared::For(
    absl::Span<const backend::Binding> operands) const {
  if (Fits(tuned_.recipe, operands)) return &tuned_;
  const std::lock_guard lock(mutex_);
  if (!unaligned_) {
    STRIDA_ASSIGN_OR_RETURN(unaligned_, tuner_.Build(kernel_, /*quads=*/false));
  }
  return &*unaligned_;
}

}  // namespace strida::vulkan::internal
