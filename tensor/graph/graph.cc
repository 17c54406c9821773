#include "strida/tensor/graph/graph.h"

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/types/span.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/node.h"

namespace strida::graph {
namespace {

// All that decides a vertex's value.
auto Identity(const Graph::Vertex& vertex) {
  const Node& node = vertex.node();
  const void* source = node.buffer.get();
  if (node.kind == Kind::kPlaceholder) source = &node;
  if (node.operation != nullptr) source = node.operation;
  return std::tuple(node.kind, node.dtype, node.op, node.slot, node.payload,
                    source, absl::MakeConstSpan(node.shape.dims()),
                    absl::MakeConstSpan(node.attributes),
                    absl::MakeConstSpan(vertex.inputs));
}

// A depth-first walk with its own stack, since graphs can be deep.
class Lister {
 public:
  explicit Lister(std::vector<Graph::Vertex>& vertices)
      : vertices_(vertices), distinct_(0, Hash{&vertices}, Equal{&vertices}) {}

  int32_t Walk(const Expr& root) {
    Enter(root);
    while (!stack_.empty()) {
      auto& [expr, next] = stack_.back();
      const Node& node = Node::Of(*expr);
      if (next < node.inputs.size()) {
        Enter(node.inputs[next++]);
      } else {
        Add(*expr);
        stack_.pop_back();
      }
    }
    return VertexOf(root);
  }

 private:
  struct Hash {
    size_t operator()(int32_t id) const {
      return absl::HashOf(Identity((*vertices)[id]));
    }
    const std::vector<Graph::Vertex>* vertices;
  };
  struct Equal {
    bool operator()(int32_t a, int32_t b) const {
      return Identity((*vertices)[a]) == Identity((*vertices)[b]);
    }
    const std::vector<Graph::Vertex>* vertices;
  };

  void Enter(const Expr& expr) {
    const Node& node = Node::Of(expr);
    const auto visit = static_cast<size_t>(node.notes.visit);
    if (visit >= visits_.size() || visits_[visit].first != &node) {
      stack_.emplace_back(&expr, 0);
    }
  }

  int32_t VertexOf(const Expr& visited) const {
    return visits_[Node::Of(visited).notes.visit].second;
  }

  void Add(const Expr& expr) {
    const Node& node = Node::Of(expr);
    Graph::Vertex& vertex = vertices_.emplace_back(Graph::Vertex{expr});
    for (const Expr& input : node.inputs) {
      vertex.inputs.push_back(VertexOf(input));
    }
    const auto [id, is_new] =
        distinct_.insert(static_cast<int32_t>(vertices_.size() - 1));
    if (is_new) {
      for (const int32_t input : vertex.inputs) ++vertices_[input].uses;
    } else {
      vertices_.pop_back();
    }
    node.notes.visit = static_cast<int32_t>(visits_.size());
    visits_.emplace_back(&node, *id);
  }

  std::vector<Graph::Vertex>& vertices_;
  absl::flat_hash_set<int32_t, Hash, Equal> distinct_;
  std::vector<std::pair<const Node*, int32_t>> visits_;  // And their vertices.
  std::vector<std::pair<const Expr*, size_t>> stack_;    // And the next input.
};

}  // namespace

Graph::Graph(absl::Span<const Expr> exprs) {
  Lister lister(vertices);
  for (const Expr& expr : exprs) {
    roots.push_back(lister.Walk(expr));
    ++vertices[roots.back()].uses;
  }
}

}  // namespace strida::graph
