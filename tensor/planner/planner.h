#ifndef STRIDA_TENSOR_PLANNER_PLANNER_H_
#define STRIDA_TENSOR_PLANNER_PLANNER_H_

#include "absl/status/statusor.h"
#include "strida/tensor/planner/schedule.h"
#include "strida/tensor/planner/trace.h"

namespace strida::internal {

// Fuses the trace's graph into kernels, decides where each value lies, and has
// the backend prepare them. With `tensors_are_constant` the schedule is tied to
// the trace's tensors; otherwise it serves any trace of the same signature.
// Time and memory are linear in the graph's size.
absl::StatusOr<Schedule> PlanSchedule(const Trace& trace,
                                      bool tensors_are_constant);

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_PLANNER_PLANNER_H_
