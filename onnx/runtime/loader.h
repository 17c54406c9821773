#ifndef STRIDA_ONNX_RUNTIME_LOADER_H_
#define STRIDA_ONNX_RUNTIME_LOADER_H_

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/onnx/model.h"
#include "strida/onnx/runtime/custom_operator.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/tensor/backend/device.h"

namespace strida::onnx::internal {

// Of subgraphs and function calls within one another.
inline constexpr int kMaxGraphDepth = 32;

// Checks the model's graph and turns it into one that runs on `device`.
absl::StatusOr<Graph> LoadGraph(
    const Model& model, const Device& device,
    absl::Span<const CustomOperator> operators = {});

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_LOADER_H_
