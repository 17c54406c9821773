#include "strida/onnx/runtime/sources.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"

namespace strida::onnx::internal {
namespace {

// Follows values from a graph's inputs to its outputs.
class Flow {
 public:
  // Past `budget` nodes no subgraph is entered. Functions that pass graphs on
  // as attributes can have exponentially many paths.
  Flow(const Graph& graph, absl::Span<const Source> given, int64_t& budget)
      : graph_(graph), budget_(budget) {
    sources.of_slot.resize(graph.slots.size(), Source::kModel);
    const Source* next = given.data();
    for (const int slot : graph.inputs) sources.of_slot[slot] = *next++;
    for (const Graph::Capture& capture : graph.captures) {
      sources.of_slot[capture.slot] = *next++;
    }
    budget_ -= 1 + std::ssize(graph.nodes);
    for (const Node& node : graph.nodes) Visit(node);
  }

  Sources sources;

 private:
  bool IsOnHost(int slot) const {
    if (slot == kNoSlot) return true;
    return sources.of_slot[slot] == Source::kModel
               ? graph_.slots[slot].is_constant_or_nothing()
               : sources.of_slot[slot] == Source::kShapes;
  }

  void Visit(const Node& node) {
    const Traits& traits = node.op->traits;
    bool is_alone = traits.role == Role::kAlone;
    bool has_data = false;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (IsOnHost(node.inputs[i])) continue;
      has_data = true;
      is_alone |= traits.IsSteeredBy(i);
    }
    SetOutputs(node,
               has_data && traits.role != Role::kDescribes && !node.has_subgraph
                   ? Source::kData
                   : Source::kShapes);
    for (const Graph* subgraph : SubgraphsOf(node)) {
      is_alone = is_alone || !Inline(node, *subgraph);
    }
    if (is_alone) SetOutputs(node, Source::kData);
    sources.runs_alone.push_back(is_alone);
  }

  void SetOutputs(const Node& node, Source source) {
    for (const int slot : node.outputs) {
      if (slot != kNoSlot) sources.of_slot[slot] = source;
    }
  }

  // Whether a branch or a function's body can be lowered in the node's place.
  bool Inline(const Node& node, const Graph& subgraph) {
    if (budget_ <= 0) return false;
    std::vector<Source> given;
    const auto pass = [&](int slot) {
      given.push_back(IsOnHost(slot) ? Source::kShapes : Source::kData);
    };
    for (size_t i = 0; i < subgraph.inputs.size(); ++i) {
      pass(i < node.inputs.size() ? node.inputs[i] : kNoSlot);
    }
    for (const auto& capture : subgraph.captures) pass(capture.outer_slot);
    const Flow inner(subgraph, given, budget_);
    const size_t count = std::min(node.outputs.size(), subgraph.outputs.size());
    for (size_t i = 0; i < count; ++i) {
      if (node.outputs[i] == kNoSlot) continue;
      if (inner.IsOnHost(subgraph.outputs[i])) continue;
      sources.of_slot[node.outputs[i]] = Source::kData;
    }
    const std::vector<bool>& alone = inner.sources.runs_alone;
    return std::find(alone.begin(), alone.end(), true) == alone.end();
  }

  const Graph& graph_;
  int64_t& budget_;
};

void FindSteering(const Graph& graph, Sources& sources) {
  std::vector<bool>& steers = sources.steers;
  steers.resize(graph.slots.size());
  for (size_t n = graph.nodes.size(); n-- > 0;) {
    const Node& node = graph.nodes[n];
    const Traits& traits = node.op->traits;
    bool needs_all = sources.runs_alone[n] || node.has_subgraph;
    for (const int slot : node.outputs) {
      if (slot == kNoSlot) continue;
      if (traits.role == Role::kDescribes) {
        // So that arithmetic on a shape stays on the host in any part.
        steers[slot] = true;
      } else {
        needs_all |= steers[slot] && sources.of_slot[slot] == Source::kShapes;
      }
    }
    for (const int slot : node.reads) steers[slot] = steers[slot] || needs_all;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] != kNoSlot && traits.IsSteeredBy(i)) {
        steers[node.inputs[i]] = true;
      }
    }
  }
}

}  // namespace

Sources FindSources(const Graph& graph, absl::Span<const Source> given) {
  int64_t budget = 2 * kMaxNodes;
  Sources sources = Flow(graph, given, budget).sources;
  FindSteering(graph, sources);
  return sources;
}

}  // namespace strida::onnx::internal
