#ifndef STRIDA_TENSOR_PLANNER_LAUNCH_LIST_H_
#define STRIDA_TENSOR_PLANNER_LAUNCH_LIST_H_

#include <cstdint>
#include <vector>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/planner/launch.h"

namespace strida::internal {

// Collects launches, watches them for hazards, and gives temporaries memory.
class LaunchList {
 public:
  explicit LaunchList(const Slots& slots)
      : slots_(slots),
        first_output_(static_cast<int32_t>(slots.inputs.size())),
        first_temporary_(first_output_ +
                         static_cast<int32_t>(slots.staged.size())),
        is_written_(slots.staged.size()) {}

  int32_t OutputSlot(int output) const { return first_output_ + output; }
  Place NewTemporary(DType dtype, const Shape& shape);

  // Whether `read` is, index for index, the very elements of `written`.
  bool AreSame(const Place& read, const Place& written) const;

  void Add(Launch launch);
  // The outputs that may overwrite an input before a launch reads it.
  const std::vector<int32_t>& hazards() const { return hazards_; }

  Launches Finish() &&;

 private:
  // The input that `place` is in, if that overlaps an output; or else null.
  const Slots::Input* OverlappingInput(const Place& place) const;
  // Lets temporaries whose lives are disjoint share a buffer. Returns the
  // buffer of each, and appends the buffers' sizes.
  std::vector<int32_t> ShareTemporaries(std::vector<int64_t>& sizes) const;

  const Slots& slots_;
  const int32_t first_output_;
  const int32_t first_temporary_;
  std::vector<Launch> launches_;
  std::vector<int64_t> temporary_sizes_;
  std::vector<bool> is_written_;  // For each output.
  std::vector<int32_t> hazards_;
};

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_PLANNER_LAUNCH_LIST_H_
