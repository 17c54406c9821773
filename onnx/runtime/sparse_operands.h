#ifndef STRIDA_ONNX_RUNTIME_SPARSE_OPERANDS_H_
#define STRIDA_ONNX_RUNTIME_SPARSE_OPERANDS_H_

// Keeps a model's sparse tensors sparse for as long as only products read them.

#include <vector>

#include "absl/status/status.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/scope.h"
#include "strida/tensor/backend/device.h"

namespace strida::onnx::internal {

// Makes a dense constant, on `host`, of what is sparse.
absl::Status Densify(const Datum& datum, const Device& host);
// The same for the node's inputs, but for one that it multiplies by data.
absl::Status DensifyInputs(const Node& node, Scope& scope, const Device& host);

// Rewires a finished graph whose inputs in `slots` are sparse. The products of
// one run alone, and all else reads a dense copy that a first node makes.
void RouteSparseInputs(Graph& graph, const std::vector<int>& slots);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_SPARSE_OPERANDS_H_
