#ifndef STRIDA_TENSOR_PLANNER_SCHEDULE_BUILDER_H_
#define STRIDA_TENSOR_PLANNER_SCHEDULE_BUILDER_H_

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/node.h"
#include "strida/tensor/planner/schedule.h"
#include "strida/tensor/planner/trace.h"

namespace strida::internal {

// Where a value's elements lie while a schedule runs.
struct Place {
  int32_t slot;
  DType dtype;  // One that backends know.
  Layout layout;
};

// One kernel and what to bind to it.
struct Launch {
  backend::Kernel kernel;
  std::vector<Place> reads;  // In the kernel's order, and before the writes.
  std::vector<Place> writes;
  std::vector<int32_t> scalars;
  // The reads from this one on are of the very element being written.
  size_t first_elementwise_read = SIZE_MAX;
  std::vector<const graph::Node*> nodes;  // As in Schedule::Step.
};

// Collects launches, watches them for hazards, and gives temporaries memory.
class ScheduleBuilder {
 public:
  explicit ScheduleBuilder(const Trace& trace)
      : trace_(trace),
        first_output_(static_cast<int32_t>(trace.inputs.size())),
        first_temporary_(first_output_ + trace.num_outputs) {}

  int32_t OutputSlot(int output) const { return first_output_ + output; }
  Place NewTemporary(DType dtype, const Shape& shape);

  // Whether `read` is, index for index, the very elements of `written`.
  bool AreSame(const Place& read, const Place& written) const;

  // Says which nodes the launches that are added from now on compute.
  void Cover(std::vector<const graph::Node*> nodes) {
    nodes_ = std::move(nodes);
  }
  void Add(Launch launch);
  // Whether a launch may read an input after the output overwrote it.
  bool has_hazard() const { return has_hazard_; }

  // Prepares the kernels.
  absl::StatusOr<Schedule> Finish() const;

 private:
  Overlap OverlapOf(const Place& place) const;
  // Lets temporaries whose lives are disjoint share a buffer. Returns the slot
  // of each, and appends the buffers' sizes.
  std::vector<int32_t> ShareTemporaries(std::vector<int64_t>& sizes) const;

  const Trace& trace_;
  const int32_t first_output_;
  const int32_t first_temporary_;
  std::vector<Launch> launches_;
  std::vector<int64_t> temporary_sizes_;
  std::vector<const graph::Node*> nodes_;
  bool wrote_output_ = false;
  bool has_hazard_ = false;
};

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_PLANNER_SCHEDULE_BUILDER_H_
