#ifndef STRIDA_TENSOR_PLANNER_PLANNER_H_
#define STRIDA_TENSOR_PLANNER_PLANNER_H_

#include "absl/status/statusor.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/graph/graph.h"
#include "strida/tensor/planner/launch.h"

namespace strida::internal {

// Fuses `graph`, which the passes have left with primitives and kernels' calls
// alone, and decides where each value lies. The results are as if every input
// had been read first. Time and memory are linear in the graph's size.
absl::StatusOr<Launches> PlanLaunches(const graph::Graph& graph, Slots slots,
                                      const backend::FusionLimits& limits);

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_PLANNER_PLANNER_H_
