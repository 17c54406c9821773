#ifndef STRIDA_TENSOR_PLANNER_LAUNCH_LIST_H_
#define STRIDA_TENSOR_PLANNER_LAUNCH_LIST_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/planner/launch.h"
#include "strida/tensor/planner/launch_order.h"

namespace strida::internal {

// Collects launches, puts them in order, and gives temporaries memory.
class LaunchList {
 public:
  explicit LaunchList(const Slots& slots)
      : slots_(slots),
        first_output_(static_cast<int32_t>(slots.inputs.size())),
        first_temporary_(first_output_ +
                         static_cast<int32_t>(slots.staged.size())) {}

  int32_t OutputSlot(int output) const { return first_output_ + output; }
  Place NewTemporary(DType dtype, const Shape& shape);

  // Whether `read` is, index for index, the very elements of `written`.
  bool AreSame(const Place& read, const Place& written) const;

  void Add(Launch launch) { launches_.push_back(std::move(launch)); }
  // Orders the launches so that every input is read before an output overwrites
  // it. If no order does that, it gives the outputs at fault.
  std::vector<int32_t> Arrange();

  Launches Finish() &&;

 private:
  // The input that `place` is in, if that overlaps an output; or else null.
  const Slots::Input* OverlappingInput(const Place& place) const;
  // Each launch, after the earlier ones that it conflicts with over a slot.
  std::vector<Task> ListTasks() const;
  // Makes the readers of each input precede the first launch that overwrites
  // it. Gives the outputs that one launch both writes and reads elsewhere.
  std::vector<int32_t> ProtectInputs(std::vector<Task>& tasks) const;
  // Lets temporaries whose lives are disjoint share a buffer. Returns the
  // buffer of each, and appends the buffers' sizes.
  std::vector<int32_t> ShareTemporaries(std::vector<int64_t>& sizes) const;

  const Slots& slots_;
  const int32_t first_output_;
  const int32_t first_temporary_;
  std::vector<Launch> launches_;
  std::vector<int64_t> temporary_sizes_;
};

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_PLANNER_LAUNCH_LIST_H_
