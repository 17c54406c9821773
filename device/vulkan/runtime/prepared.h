#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_PREPARED_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_PREPARED_H_

#include <mutex>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/runtime/launcher.h"
#include "strida/device/vulkan/runtime/tuner.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::vulkan::internal {

class Prepared final : public backend::PreparedKernel {
 public:
  static const Prepared& Of(const backend::PreparedKernel& kernel) {
    return static_cast<const Prepared&>(kernel);
  }

  Prepared(backend::Kernel kernel, Runnable tuned, Tuner& tuner)
      : kernel_(std::move(kernel)), tuned_(std::move(tuned)), tuner_(tuner) {}

  const Recipe& recipe() const { return tuned_.recipe; }
  // The form that suits the alignment of `operands`. It lives as long as this.
  absl::StatusOr<const Runnable*> For(
      absl::Span<const backend::Binding> operands) const;

 private:
  const backend::Kernel kernel_;
  const Runnable tuned_;
  Tuner& tuner_;
  // For operands that do not fit `tuned_`, built when such first come.
  mutable std::mutex mutex_;
  mutable std::optional<Runnable> unaligned_;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_PREPARED_H_
