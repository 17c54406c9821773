#ifndef STRIDA_TENSOR_EXEC_PLANNING_H_
#define STRIDA_TENSOR_EXEC_PLANNING_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/exec/schedule.h"
#include "strida/tensor/exec/trace.h"
#include "strida/tensor/planner/launch.h"

namespace strida::internal {

// The slots of a run of `trace` whose outputs have these strides and overlap
// nothing. An output that is left out is row-major.
Slots SlotsFor(const Trace& trace, absl::Span<const Dims> output_strides = {});

struct PlanningOptions {
  // Of the placeholders' nodes, by slot. One that is left out is row-major.
  absl::Span<const Dims> input_strides = {};
  // For Launch::marks: each item's, or -1.
  absl::Span<const int32_t> marks = {};
};

struct Planned {
  Launches launches;
  Schedule schedule;
};

// What a cache miss does: copies the graph, runs the passes and the planner
// until the backend takes every kernel, and has it prepare them.
absl::StatusOr<Planned> PlanTrace(const Trace& trace, const Slots& slots,
                                  const PlanningOptions& options = {});

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_EXEC_PLANNING_H_
