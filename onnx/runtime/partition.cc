#include "strida/onnx/runtime/partition.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/types/span.h"
#include "strida/onnx/runtime/cuts.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/key.h"
#include "strida/onnx/runtime/plan_cache.h"
#include "strida/onnx/runtime/sources.h"

namespace strida::onnx::internal {
namespace {

// Larger constants are told apart by their address.
constexpr int64_t kMaxComparedBytes = 1024;

void AddConstant(const Datum& datum, Key& key) {
  const bool is_small = datum.tensor != nullptr &&
                        datum.tensor->is_constant() &&
                        datum.tensor->tensor().num_bytes() <= kMaxComparedBytes;
  key.Add(datum, /*with_elements=*/is_small);
  if (!is_small) key.Add(datum.tensor.get());
}

struct AttributeAdder {
  void operator()(std::monostate) const {}
  void operator()(int64_t number) const { key.Add(number); }
  void operator()(double number) const { key.Add(number); }
  void operator()(const std::string& text) const { key.AddText(text); }
  void operator()(const Datum& datum) const { AddConstant(datum, key); }
  void operator()(const std::shared_ptr<const Graph>& graph) const {
    key.Add(graph.get());
  }
  template <typename T>
  void operator()(const std::vector<T>& list) const {
    key.Add(list.size());
    for (const T& item : list) (*this)(item);
  }

  Key& key;
};

// What the part computes, whatever the numbers of its slots.
Key StructureOf(const Part& part, const Graph& graph) {
  Key key;
  absl::flat_hash_map<int, size_t> numbers;
  const auto add_slots = [&](absl::Span<const int> slots, bool are_read) {
    key.Add(slots.size());
    for (const int slot : slots) {
      const auto [entry, is_new] = numbers.try_emplace(slot, numbers.size());
      key.Add(entry->second);
      if (is_new && are_read) AddConstant(graph.slots[slot], key);
    }
  };
  add_slots({kNoSlot}, false);
  key.Add(part.inputs.size());
  for (const Part::Input& input : part.inputs) {
    add_slots({input.slot}, false);
    key.Add(input.steers);
  }
  key.Add(part.nodes.size());
  for (const Node* node : part.nodes) {
    key.Add(node->op);
    key.Add(node->opset);
    add_slots(node->reads, true);
    add_slots(node->inputs, false);
    add_slots(node->outputs, false);
    key.Add(node->attributes.size());
    for (const auto& [name, attribute] : node->attributes) {
      key.AddText(name);
      key.Add(attribute.index());
      std::visit(AttributeAdder{key}, attribute);
    }
  }
  add_slots(part.outputs, false);
  return key;
}

// A plan holds the model's constants. A block's are inputs instead, such as the
// scales of a normalization, so that it is the same in every layer.
std::vector<Part::Input> InputsOf(const Piece& piece, const Graph& graph,
                                  const Sources& sources) {
  std::vector<Part::Input> inputs;
  absl::flat_hash_set<int> known;
  for (const Node* node : piece.nodes) {
    for (const int slot : node->reads) {
      if (!known.insert(slot).second) continue;
      const Cell* cell = graph.slots[slot].tensor.get();
      if (sources.of_slot[slot] != Source::kModel ||
          (piece.kind == Piece::Kind::kBlock && !sources.steers[slot] &&
           cell != nullptr && cell->tensor().num_elements() > 1)) {
        inputs.push_back({slot, sources.steers[slot] &&
                                    sources.of_slot[slot] == Source::kShapes});
      }
    }
    known.insert(node->outputs.begin(), node->outputs.end());
  }
  return inputs;
}

}  // namespace

Partition::Partition(const Graph& graph, absl::Span<const Source> given)
    : given(given.begin(), given.end()),
      last_users(graph.slots.size()),
      is_transient(graph.slots.size()) {
  const Sources sources = FindSources(graph, given);
  const std::vector<Piece> pieces = Cut(graph, sources);
  std::vector<bool> is_needed(graph.slots.size());
  for (const int slot : graph.outputs) is_needed[slot] = true;
  std::vector<bool> may_be_kept = is_needed;
  std::vector<bool> has_user = is_needed;
  absl::flat_hash_map<std::string, std::shared_ptr<PlanCache::Client>> blocks;
  parts.resize(pieces.size());
  for (size_t i = pieces.size(); i-- > 0;) {
    Part& part = parts[i];
    part.nodes = pieces[i].nodes;
    part.runs_alone = pieces[i].kind == Piece::Kind::kAlone;
    part.inputs = InputsOf(pieces[i], graph, sources);
    for (auto node = part.nodes.rbegin(); node != part.nodes.rend(); ++node) {
      const auto use = [&](int slot) {
        if (!has_user[slot]) last_users[slot] = *node;
        has_user[slot] = true;
      };
      for (const int slot : (*node)->reads) use(slot);
      for (const int slot : (*node)->outputs) {
        if (slot == kNoSlot) continue;
        use(slot);
        if (is_needed[slot]) part.outputs.push_back(slot);
        is_transient[slot] = !part.runs_alone && !may_be_kept[slot];
      }
    }
    for (Part::Input& input : part.inputs) {
      // A later part may use a constant without listing it.
      input.is_last_use = !is_needed[input.slot] &&
                          sources.of_slot[input.slot] != Source::kModel;
      is_needed[input.slot] = true;
      if (part.runs_alone) may_be_kept[input.slot] = true;
    }
    part.plans = std::make_shared<PlanCache::Client>();
    if (pieces[i].kind != Piece::Kind::kBlock) continue;
    part.plans =
        blocks.try_emplace(StructureOf(part, graph).bytes(), part.plans)
            .first->second;
  }
}

}  // namespace strida::onnx::internal
