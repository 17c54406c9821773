#ifndef STRIDA_TENSOR_PLANNER_PROGRAM_WRITER_H_
#define STRIDA_TENSOR_PLANNER_PROGRAM_WRITER_H_

#include <cstdint>
#include <optional>

#include "absl/types/span.h"
#include "strida/tensor/graph/graph.h"
#include "strida/tensor/planner/fusion.h"
#include "strida/tensor/planner/launch.h"
#include "strida/tensor/planner/lower.h"

namespace strida::internal {

// The program that computes `results` from the members of `group` and from free
// values, and reads every other value from its entry in `places`.
BoundProgram WriteProgram(const graph::Graph& graph, const Fusion& fusion,
                          absl::Span<const std::optional<Place>> places,
                          int32_t group, absl::Span<const int32_t> results);

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_PLANNER_PROGRAM_WRITER_H_
