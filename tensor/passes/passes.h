#ifndef STRIDA_TENSOR_PASSES_PASSES_H_
#define STRIDA_TENSOR_PASSES_PASSES_H_

// From graph to graph, in the order in which they run. None asks a device, and
// each takes time in proportion to the graph.

#include <cstdint>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/tensor/graph/graph.h"
#include "strida/tensor/passes/assumptions.h"

namespace strida::graph {

// Replaces each kCall by its decomposition, until none is left.
absl::Status Decompose(Graph& graph);
// The same for each kFoldable too, and for the `declined` vertices, which a
// backend has no kernel for.
absl::Status Decompose(Graph& graph, absl::Span<const int32_t> declined);

// Replaces attention, normalization and GELU that are spelled out in
// primitives. `assumptions` gets the late-bound numbers that this relied on.
absl::Status Recognize(Graph& graph, Assumptions& assumptions);

// Lets products, gathers and attention read their operands as they are stored:
// narrow, in tiles or quantized.
absl::Status FoldOperands(Graph& graph);

// Lets products of a few rows do the RMS normalization of those rows. It runs
// only for backends with Feature::kNormalizedMatMul.
absl::Status FoldNormalizations(Graph& graph);

// Leaves only the casts and the arithmetic that backends implement.
absl::Status LegalizeDTypes(Graph& graph);

// Moves views and reshapes to where they cost nothing and stop no fusion.
absl::Status SinkViews(Graph& graph);

}  // namespace strida::graph

#endif  // STRIDA_TENSOR_PASSES_PASSES_H_
