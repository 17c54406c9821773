#include "strida/tensor/planner/fusion.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/graph/graph.h"
#include "strida/tensor/graph/node.h"

namespace strida::internal {
namespace {

using graph::Kind;
using graph::Node;
using Vertex = graph::Graph::Vertex;

// Grows groups from the roots towards the leaves. A value joins a group only if
// all its users are in it, so only free values are computed twice and no cycle
// can form.
class Grouper {
 public:
  Grouper(const graph::Graph& graph, Fusion& fusion,
          const backend::FusionLimits& limits, bool joins_roots)
      : vertices_(graph.vertices),
        roles_(fusion.roles),
        groups_(fusion.groups),
        limits_(limits),
        joins_roots_(joins_roots),
        user_(vertices_.size(), kUnused) {}

  void Run() {
    for (auto id = static_cast<int32_t>(vertices_.size()); id-- > 0;) {
      Place(id);
      const int32_t group = roles_[id].group;
      const bool reads_in_program =
          group != kNoGroup && groups_[group].anchor != id;
      for (const int32_t input : vertices_[id].inputs) {
        const bool is_alone = user_[input] == kUnused || user_[input] == group;
        user_[input] = reads_in_program && is_alone ? group : kNoGroup;
      }
    }
    for (const Group& group : groups_) {
      if (group.members.size() == 1) JoinCastToMaker(group.head);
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
    const Vertex& value = vertices_[id];
    if (value.node().is_constant()) {
      return {1, 0, value.node().kind == Kind::kScalar ? 1 : 0};
    }
    if (!roles_[id].is_free || value.inputs.empty()) return {1, 1, 0};
    Cost cost = CostToRead(value.inputs[0]);
    ++cost.instructions;
    return cost;
  }

  // Adds the value to the group if the limits allow.
  bool TryJoin(int32_t id, int32_t group, bool is_stored, bool is_anchor) {
    const Vertex& value = vertices_[id];
    Cost cost = costs_[group];
    const int factors = is_anchor ? static_cast<int>(value.inputs.size()) : 0;
    cost.Add({1, (is_stored ? 1 : 0) + factors, 0}, 1);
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
    roles_[id].group = group;
    groups_[group].members.push_back(id);
    if (is_stored) groups_[group].outputs.push_back(id);
    if (is_anchor) groups_[group].anchor = id;
    return true;
  }

  void StartGroup(int32_t id) {
    groups_.push_back({id});
    costs_.emplace_back();
    TryJoin(id, static_cast<int32_t>(costs_.size() - 1), true, false);
  }

  // Whether the group is an elementwise kernel over the value's shape.
  bool IsMapOver(int32_t group, const Vertex& value) const {
    const Node& head = vertices_[groups_[group].head].node();
    return head.kind == Kind::kElementwise && groups_[group].anchor < 0 &&
           head.shape == value.node().shape;
  }

  // Whether the group can yet be the epilogue of a product of that shape.
  bool CanAnchor(int32_t group, const Vertex& value) const {
    return IsMapOver(group, value) && groups_[group].outputs.size() == 1;
  }

  // Whether the value adds a product to a sum of others. As that product's
  // epilogue it leaves one running sum in memory, and not every term.
  bool Accumulates(const Vertex& value) const {
    if (!value.node().Is(backend::Op::kAdd)) return false;
    const Vertex& term = vertices_[value.inputs[1]];
    return vertices_[value.inputs[0]].node().follows_product &&
           graph::IsMatrixProduct(term.node().kind) && term.uses == 1;
  }

  void Place(int32_t id) {
    const Vertex& value = vertices_[id];
    const Kind kind = value.node().kind;
    // A root that nothing reads can be computed beside a later one.
    const int32_t group = user_[id] == kUnused ? last_root_group_ : user_[id];
    if (kind == Kind::kReduce) {
      StartGroup(id);
    } else if (TakesEpilogue(kind)) {
      if (group != kNoGroup && !roles_[id].is_root && CanAnchor(group, value)) {
        TryJoin(id, group, false, true);
      }
    } else if (kind == Kind::kElementwise && !roles_[id].is_free) {
      if (group == kNoGroup ||
          (Accumulates(value) && !CanAnchor(group, value)) ||
          (roles_[id].is_root && !(joins_roots_ && IsMapOver(group, value))) ||
          !TryJoin(id, group, roles_[id].is_root, false)) {
        StartGroup(id);
        if (roles_[id].is_root) last_root_group_ = roles_[id].group;
      }
    }
  }

  // A cast that would be a kernel of its own, because its input has other
  // users, becomes one more output of the map that computes that input.
  void JoinCastToMaker(int32_t id) {
    const Vertex& cast = vertices_[id];
    if (!cast.node().Is(backend::Op::kCast) || roles_[id].is_root) return;
    const int32_t source = cast.inputs[0];
    const int32_t maker = roles_[source].group;
    if (maker != kNoGroup && groups_[maker].head == source &&
        !roles_[source].is_root && IsMapOver(maker, cast)) {
      TryJoin(id, maker, true, false);
    }
  }

  const std::vector<Vertex>& vertices_;
  std::vector<Role>& roles_;
  std::vector<Group>& groups_;
  const backend::FusionLimits limits_;
  const bool joins_roots_;
  // For each value, the one group whose program reads it, if there is just one
  // and nothing else needs it in memory.
  std::vector<int32_t> user_;
  std::vector<Cost> costs_;
  absl::flat_hash_set<std::pair<int32_t, int32_t>> reads_;  // Group and value.
  int32_t last_root_group_ = kNoGroup;
};

}  // namespace

Fusion::Fusion(const graph::Graph& graph, const backend::FusionLimits& limits,
               bool joins_roots) {
  roles.reserve(graph.vertices.size());
  for (const Vertex& vertex : graph.vertices) {
    const Node& node = vertex.node();
    roles.push_back({.is_free = node.is_constant() ||
                                node.kind == Kind::kIota ||
                                node.is_cast_of_leaf()});
  }
  for (const int32_t root : graph.roots) roles[root].is_root = true;
  Grouper(graph, *this, limits, joins_roots).Run();
}

}  // namespace strida::internal
