#include "strida/tensor/passes/recognize.h"

#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/graph.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/passes/assumptions.h"
#include "strida/tensor/passes/passes.h"
#include "strida/tensor/passes/rewrite.h"

namespace strida::graph {
namespace {

// For each vertex, the dtype of the cast that is its only use, or else its own.
std::vector<DType> DTypesInUse(const Graph& graph) {
  std::vector<DType> dtypes;
  dtypes.reserve(graph.vertices.size());
  for (const Graph::Vertex& vertex : graph.vertices) {
    const Node& node = vertex.node();
    dtypes.push_back(node.dtype);
    if (node.Is(backend::Op::kCast) &&
        graph.vertices[vertex.inputs[0]].uses == 1) {
      dtypes[vertex.inputs[0]] = node.dtype;
    }
  }
  return dtypes;
}

}  // namespace

absl::Status Recognize(Graph& graph, Assumptions& assumptions) {
  // One that the caller asked for by name keeps the rounding of what follows.
  absl::flat_hash_set<const Node*> normalizations;
  const auto normalization = [&](const Expr& x) {
    std::optional<Expr> found = RecognizeNormalization(x, assumptions);
    for (const Expr& input : Node::Of(x).inputs) {
      if (!found && normalizations.contains(&Node::Of(input))) {
        found = AbsorbAffine(x, input);
      }
    }
    if (found) normalizations.insert(&Node::Of(*found));
    return found;
  };
  const std::vector<DType> dtypes_in_use = DTypesInUse(graph);
  auto next = dtypes_in_use.begin();
  return Rewrite(graph, [&](const Expr& x) -> std::optional<Expr> {
    const DType rounded_to = *next++;
    const Node& node = Node::Of(x);
    if (node.dtype != DType::kF32 && node.dtype != DType::kF64) {
      return std::nullopt;
    }
    if (node.kind == Kind::kProduct)
      return RecognizeAttention(x, rounded_to, assumptions);
    if (node.kind != Kind::kElementwise) return std::nullopt;
    if (std::optional<Expr> found = normalization(x)) return found;
    return RecognizeGelu(x, assumptions);
  });
}

}  // namespace strida::graph
