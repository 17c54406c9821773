#ifndef STRIDA_ONNX_RUNTIME_SOURCES_H_
#define STRIDA_ONNX_RUNTIME_SOURCES_H_

// What each value of a graph depends on, and so which nodes a plan can hold.

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "strida/onnx/runtime/graph.h"

namespace strida::onnx::internal {

enum class Source : uint8_t {
  kModel,   // What the slot holds from the start.
  kShapes,  // Computed on the host, from shapes and constants.
  kData,
};

struct Sources {
  std::vector<Source> of_slot;
  // By slot: whether a plan needs the elements, if the host has them.
  std::vector<bool> steers;
  // By node: whether it can be lowered only once its inputs are computed.
  std::vector<bool> runs_alone;
};

// `given` is for the graph's inputs, and then its captures.
Sources FindSources(const Graph& graph, absl::Span<const Source> given);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_SOURCES_H_
