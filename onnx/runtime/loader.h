#ifndef STRIDA_ONNX_RUNTIME_LOADER_H_
#define STRIDA_ONNX_RUNTIME_LOADER_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "strida/onnx/model.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/tensor/backend/device.h"

namespace strida::onnx::internal {

inline constexpr int64_t kMaxOpset = 27;
// Of subgraphs and function calls within one another.
inline constexpr int kMaxGraphDepth = 32;

// Checks the model's graph and turns it into one that runs on `device`.
absl::StatusOr<Graph> LoadGraph(const Model& model, const Device& device);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_LOADER_H_
