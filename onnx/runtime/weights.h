#ifndef STRIDA_ONNX_RUNTIME_WEIGHTS_H_
#define STRIDA_ONNX_RUNTIME_WEIGHTS_H_

#include "absl/status/status.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {

// Replaces each matrix that the graph and its subgraphs only multiply by, from
// the right, with the one copy that `device` multiplies by fastest. A table
// of embeddings that equals one of them, or its transpose, uses that copy too.
absl::Status PackWeights(const Graph& graph, const Device& device);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_WEIGHTS_H_
