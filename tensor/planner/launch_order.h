#ifndef STRIDA_TENSOR_PLANNER_LAUNCH_ORDER_H_
#define STRIDA_TENSOR_PLANNER_LAUNCH_ORDER_H_

// Choosing among the orders in which launches may run.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"

namespace strida::internal {

// All that the order needs to know of a launch. The lists have no repeats.
struct Task {
  using List = absl::InlinedVector<int32_t, 4>;

  List prerequisites;   // The tasks that must run before it.
  List temporaries;     // Each lives from its first task to its last.
  size_t num_read = 0;  // So many of those, at the start, are only read.
};

// Every task, as early as its number and its prerequisites allow. Where these
// form a cycle, the lowest task runs regardless, and is added to `forced`.
std::vector<int32_t> EarliestOrder(absl::Span<const Task> tasks,
                                   std::vector<int32_t>& forced);

// An order that holds clearly fewer bytes of temporaries at its peak than the
// valid `order` does, or else that one. A backward pass needs it: its gradients
// are side branches, and each holds a saved value until it has run.
std::vector<int32_t> LeanOrder(absl::Span<const Task> tasks,
                               absl::Span<const int64_t> temporary_sizes,
                               std::vector<int32_t> order);

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_PLANNER_LAUNCH_ORDER_H_
