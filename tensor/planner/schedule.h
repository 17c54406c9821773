#ifndef STRIDA_TENSOR_PLANNER_SCHEDULE_H_
#define STRIDA_TENSOR_PLANNER_SCHEDULE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/node.h"

namespace strida::internal {

using Temporaries = absl::InlinedVector<std::shared_ptr<backend::Buffer>, 4>;

// The slot of an operand that is read through Op::kPosition.
inline constexpr int32_t kNoSlot = -1;

// Prepared kernels in the order of their launch, bound to no memory.
struct Schedule {
  struct Operand {
    int32_t slot;
    int64_t offset;  // Added to the slot's.
  };
  struct Step {
    std::unique_ptr<backend::PreparedKernel> kernel;
    std::vector<Operand> operands;
    std::vector<int32_t> scalars;  // Into the trace's.
    std::string description;
    // The nodes that it computes, for as long as the traced graph lives. Only a
    // schedule that is tied to its tensors has them.
    std::vector<const graph::Node*> nodes;
  };

  using AfterStep = absl::FunctionRef<absl::Status(int step)>;

  absl::Status AllocateTemporaries(const Device& device,
                                   Temporaries& temporaries) const;
  // `slots` are the inputs, then the outputs, then the temporaries.
  absl::Status Launch(backend::Backend& backend,
                      absl::Span<const backend::Binding> slots,
                      absl::Span<const uint64_t> scalars,
                      const AfterStep* after_step = nullptr) const;

  std::vector<Step> steps;
  std::vector<int64_t> temporary_sizes;
};

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_PLANNER_SCHEDULE_H_
