#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/graph.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/passes/passes.h"
#include "strida/tensor/passes/rewrite.h"

namespace strida::graph {
namespace {

bool IsCall(const Node& node, bool with_foldable) {
  return node.kind == Kind::kCall ||
         (with_foldable && node.kind == Kind::kFoldable);
}

std::optional<Expr> Expanded(const Expr& x, bool decomposes) {
  const Node& node = Node::Of(x);
  if (decomposes) {
    Expr result = node.operation->decompose(node);
    if (result.ok()) return result;
    return internal::Annotate(node.operation->name, result.status());
  }
  if (node.kind != Kind::kOutput) return std::nullopt;
  const Node& results = Node::Of(node.inputs[0]);
  if (results.kind != Kind::kTuple) return std::nullopt;
  return results.inputs[node.Get<OutputAttributes>().index];
}

absl::Status DecomposeCalls(Graph& graph, bool with_foldable) {
  const auto is_call = [&](const Graph::Vertex& vertex) {
    return IsCall(vertex.node(), with_foldable);
  };
  while (absl::c_any_of(graph.vertices, is_call)) {
    STRIDA_RETURN_IF_ERROR(Rewrite(graph, [&](const Expr& x) {
      return Expanded(x, IsCall(Node::Of(x), with_foldable));
    }));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Decompose(Graph& graph) { return DecomposeCalls(graph, false); }

absl::Status Decompose(Graph& graph, absl::Span<const int32_t> declined) {
  if (!declined.empty()) {
    std::vector<bool> is_declined(graph.vertices.size());
    for (const int32_t id : declined) is_declined[id] = true;
    size_t id = 0;
    STRIDA_RETURN_IF_ERROR(Rewrite(
        graph, [&](const Expr& x) { return Expanded(x, is_declined[id++]); }));
  }
  return DecomposeCalls(graph, true);
}

}  // namespace strida::graph
