#ifndef STRIDA_TENSOR_GRAPH_GRAPH_H_
#define STRIDA_TENSOR_GRAPH_GRAPH_H_

#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/node.h"

namespace strida::graph {

// Expressions as a list in which equal subexpressions are one vertex: what
// passes and the planner work on. It writes to its nodes' notes, so no other
// thread may be planning the same nodes.
struct Graph {
  struct Vertex {
    const Node& node() const { return Node::Of(expr); }

    Expr expr;  // One of the equal ones: follow `inputs`, not the node's.
    absl::InlinedVector<int32_t, 3> inputs;
    int32_t uses = 0;  // By other vertices, and as a root.
  };

  // `exprs` are real, and none is an error.
  explicit Graph(absl::Span<const Expr> exprs);

  std::vector<Vertex> vertices;  // Inputs come before their users.
  std::vector<int32_t> roots;    // The vertex of each of `exprs`.
};

}  // namespace strida::graph

#endif  // STRIDA_TENSOR_GRAPH_GRAPH_H_
