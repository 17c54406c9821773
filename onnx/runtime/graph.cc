#include "strida/onnx/runtime/graph.h"

#include <cstddef>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "absl/types/span.h"
#include "strida/onnx/runtime/datum.h"

namespace strida::onnx::internal {

std::vector<const Graph*> SubgraphsOf(const Node& node) {
  std::vector<const Graph*> graphs;
  for (const auto& [name, attribute] : node.attributes) {
    const auto* graph = std::get_if<std::shared_ptr<const Graph>>(&attribute);
    if (graph != nullptr) graphs.push_back(graph->get());
  }
  return graphs;
}

std::vector<Datum> Graph::NewFrame(std::vector<Datum> given,
                                   absl::Span<const Datum> outer) const {
  std::vector<Datum> frame = slots;
  for (size_t i = 0; i < given.size(); ++i) {
    if (!given[i].is_nothing()) frame[inputs[i]] = std::move(given[i]);
  }
  for (const Capture& capture : captures) {
    frame[capture.slot] = outer[capture.outer_slot];
  }
  return frame;
}

std::vector<Datum> Graph::OutputsIn(absl::Span<const Datum> frame) const {
  std::vector<Datum> results;
  results.reserve(outputs.size());
  for (const int slot : outputs) results.push_back(frame[slot]);
  return results;
}

}  // namespace strida::onnx::internal
