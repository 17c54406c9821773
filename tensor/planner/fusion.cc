#include "strida/tensor/planner/fusion.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/node.h"
#include "strida/tensor/planner/trace.h"

namespace strida::internal {
namespace {

using graph::Kind;
using graph::Node;

// Fills `values` and `roots`, merging items that compute the same thing.
void NumberValues(const Trace& trace, FusedGraph& graph) {
  absl::flat_hash_map<std::vector<int64_t>, int32_t> known;
  std::vector<int32_t> value_of_item;
  for (const Trace::Item& item : trace.items) {
    const Node& node = *item.node;
    Value value{&node, {}, item.slot};
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      value.inputs.push_back(value_of_item[trace.words[item.first_edge + i]]);
    }
    std::vector<int64_t> key = {static_cast<int64_t>(node.kind),
                                static_cast<int64_t>(node.dtype),
                                node.code,
                                item.slot,
                                node.shape.rank(),
                                static_cast<int64_t>(node.attributes.size())};
    key.insert(key.end(), node.shape.begin(), node.shape.end());
    key.insert(key.end(), node.attributes.begin(), node.attributes.end());
    key.insert(key.end(), value.inputs.begin(), value.inputs.end());
    const auto [entry, is_new] = known.try_emplace(
        std::move(key), static_cast<int32_t>(graph.values.size()));
    value_of_item.push_back(entry->second);
    if (!is_new) continue;
    value.is_free = node.is_constant() || node.kind == Kind::kIota ||
                    node.is_cast_of_leaf();
    for (const int32_t input : value.inputs) ++graph.values[input].uses;
    graph.values.push_back(std::move(value));
  }
  for (const Trace::Root& root : trace.roots) {
    graph.roots.push_back(value_of_item[root.item]);
    ++graph.values[graph.roots.back()].uses;
    graph.values[graph.roots.back()].is_root = true;
  }
}

// Grows groups from the roots towards the leaves. A value joins a group only if
// all its users are in it, so nothing is computed twice and no cycle can form.
class Grouper {
 public:
  Grouper(FusedGraph& graph, const backend::FusionLimits& limits)
      : graph_(graph), limits_(limits), user_(graph.values.size(), kUnused) {}

  void Run() {
    for (auto id = static_cast<int32_t>(graph_.values.size()); id-- > 0;) {
      Value& value = graph_.values[id];
      Place(id);
      const bool reads_in_program =
          value.group != kNoGroup && graph_.groups[value.group].anchor != id;
      for (const int32_t input : value.inputs) {
        const bool is_alone =
            user_[input] == kUnused || user_[input] == value.group;
        user_[input] = reads_in_program && is_alone ? value.group : kNoGroup;
      }
    }
  }

 private:
  static constexpr int32_t kUnused = -2;

  // What a program needs: its members, and the values that it reads.
  struct Cost {
    int instructions = 0;
    int operands = 0;
    int scalars = 0;

    void Add(const Cost& other, int sign) {
      instructions += sign * other.instructions;
      operands += sign * other.operands;
      scalars += sign * other.scalars;
    }
  };

  Cost CostToRead(int32_t id) const {
    const Value& value = graph_.values[id];
    if (value.node->is_constant()) {
      return {1, 0, value.node->kind == Kind::kScalar ? 1 : 0};
    }
    if (!value.is_free || value.inputs.empty()) return {1, 1, 0};
    Cost cost = CostToRead(value.inputs[0]);
    ++cost.instructions;
    return cost;
  }

  // Adds the value to the group if the limits allow.
  bool TryJoin(int32_t id, int32_t group, bool is_stored, bool is_anchor) {
    Value& value = graph_.values[id];
    Cost cost = costs_[group];
    cost.Add({1, (is_stored ? 1 : 0) + (is_anchor ? 2 : 0), 0}, 1);
    if (reads_.contains({group, id})) cost.Add(CostToRead(id), -1);
    absl::InlinedVector<int32_t, 3> added;
    for (const int32_t input : value.inputs) {
      if (is_anchor || reads_.contains({group, input}) ||
          std::find(added.begin(), added.end(), input) != added.end()) {
        continue;
      }
      added.push_back(input);
      cost.Add(CostToRead(input), 1);
    }
    if (cost.instructions > limits_.instructions ||
        cost.operands > limits_.operands || cost.scalars > limits_.scalars) {
      return false;
    }
    costs_[group] = cost;
    for (const int32_t input : added) reads_.emplace(group, input);
    value.group = group;
    graph_.groups[group].members.push_back(value.node);
    if (is_stored) graph_.groups[group].outputs.push_back(id);
    if (is_anchor) graph_.groups[group].anchor = id;
    return true;
  }

  void StartGroup(int32_t id) {
    graph_.groups.push_back({id});
    costs_.emplace_back();
    TryJoin(id, static_cast<int32_t>(costs_.size() - 1), true, false);
  }

  // Whether the group is an elementwise kernel over the value's shape.
  bool IsMapOver(int32_t group, const Value& value) const {
    const Node& head = *graph_.values[graph_.groups[group].head].node;
    return head.kind == Kind::kElementwise && graph_.groups[group].anchor < 0 &&
           head.shape == value.node->shape;
  }

  void Place(int32_t id) {
    const Value& value = graph_.values[id];
    const Kind kind = value.node->kind;
    // A root that nothing reads can be computed beside a later one.
    const int32_t group = user_[id] == kUnused ? last_root_group_ : user_[id];
    if (kind == Kind::kReduce) {
      StartGroup(id);
    } else if (kind == Kind::kProduct || kind == Kind::kConvolution) {
      if (group != kNoGroup && !value.is_root && IsMapOver(group, value) &&
          graph_.groups[group].outputs.size() == 1) {
        TryJoin(id, group, false, true);
      }
    } else if (kind == Kind::kElementwise && !value.is_free) {
      if (group == kNoGroup || (value.is_root && !IsMapOver(group, value)) ||
          !TryJoin(id, group, value.is_root, false)) {
        StartGroup(id);
        if (value.is_root) last_root_group_ = value.group;
      }
    }
  }

  FusedGraph& graph_;
  const backend::FusionLimits limits_;
  // For each value, the one group whose program reads it, if there is just one
  // and nothing else needs it in memory.
  std::vector<int32_t> user_;
  std::vector<Cost> costs_;
  absl::flat_hash_set<std::pair<int32_t, int32_t>> reads_;  // Group and value.
  int32_t last_root_group_ = kNoGroup;
};

}  // namespace

FusedGraph::FusedGraph(const Trace& trace,
                       const backend::FusionLimits& limits) {
  NumberValues(trace, *this);
  Grouper(*this, limits).Run();
}

}  // namespace strida::internal
