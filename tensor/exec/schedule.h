#ifndef STRIDA_TENSOR_EXEC_SCHEDULE_H_
#define STRIDA_TENSOR_EXEC_SCHEDULE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/small_vector.h"
#include "strida/tensor/passes/assumptions.h"
#include "strida/tensor/planner/launch.h"

namespace strida::internal {

// What one run binds: its inputs, its outputs, and then its temporaries.
using Bindings = SmallVector<backend::Binding, 12>;

// Prepared kernels in the order of their launch, bound to no memory.
struct Schedule {
  struct Step {
    std::unique_ptr<backend::PreparedKernel> kernel;
    std::vector<backend::Sequence::Operand> operands;
    std::vector<ScalarSource> scalars;
  };
  using AfterStep = absl::FunctionRef<absl::Status(int step)>;

  static absl::StatusOr<Schedule> Prepare(const Launches& planned,
                                          backend::Backend& backend);

  // Takes temporaries from the device, appends them to `slots`, launches every
  // step, and gives them back.
  absl::Status Run(const Device& device, Bindings& slots,
                   absl::Span<const uint64_t> scalars,
                   const AfterStep* after_step = nullptr) const;

  // The same for runs that bind so many `slots` and always these `scalars`, if
  // the backend has a quicker way. This must outlive it.
  std::unique_ptr<backend::Replay> NewReplay(
      backend::Backend& backend, size_t slots,
      absl::Span<const uint64_t> scalars) const;

  std::vector<Step> steps;
  std::vector<int64_t> temporary_sizes;
  graph::Assumptions assumptions;
};

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_EXEC_SCHEDULE_H_
