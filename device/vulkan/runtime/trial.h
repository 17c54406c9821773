#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_TRIAL_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_TRIAL_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/kernels/footprint.h"
#include "strida/device/vulkan/runtime/launcher.h"
#include "strida/device/vulkan/runtime/stream.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"

namespace strida::vulkan::internal {

// Made-up operands for a product, a convolution or attention, on which ways of
// computing it are compared. Its work is Stream::Unobserved.
class Trial {
 public:
  // How much of the device's memory the operands of `kernel` would take.
  static int64_t BytesFor(const backend::Kernel& kernel);

  Trial(const backend::Kernel& kernel, Launcher& launcher);
  ~Trial();

  // The output that `runnable` gives, as it lies, or a part if it is large.
  absl::StatusOr<std::vector<std::byte>> ResultOf(const Runnable& runnable);
  DType result_dtype() const { return footprints_.back().dtype; }

  // The best time of each, over a few rounds in which they take turns.
  absl::StatusOr<std::vector<absl::Duration>> Race(
      absl::Span<const Runnable* const> runnables);

 private:
  class Operand;

  absl::Status MakeOperands();
  absl::Status Fill(size_t operand);
  absl::Status Run(const Runnable& runnable);
  absl::StatusOr<absl::Duration> Time(const Runnable& runnable, int runs);

  const Stream::Unobserved unobserved_;
  const backend::Kernel& kernel_;
  Launcher& launcher_;
  const std::vector<Footprint> footprints_;
  std::vector<std::unique_ptr<Operand>> operands_;
  std::vector<backend::Binding> bindings_;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_TRIAL_H_
