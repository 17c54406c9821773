#include "strida/tensor/passes/rewrite.h"

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/graph.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/passes/match.h"

namespace strida::graph {
namespace {

Expr OverResults(const Graph::Vertex& vertex, absl::Span<const Expr> results) {
  const Node& node = vertex.node();
  const auto is_kept = [&](int32_t input, const Expr& old) {
    return AreSame(results[input], old);
  };
  if (absl::c_equal(vertex.inputs, node.inputs, is_kept)) return vertex.expr;
  Operands inputs;
  for (const int32_t input : vertex.inputs) inputs.push_back(results[input]);
  return WithInputs(node, std::move(inputs));
}

// Gives `mark` to the nodes that a rule made. All older ones have their own.
void MarkNew(const Expr& replacement, int32_t mark) {
  std::vector<const Node*> stack = {&Node::Of(replacement)};
  while (!stack.empty()) {
    const Node* node = stack.back();
    stack.pop_back();
    if (node->notes.mark >= 0) continue;
    node->notes.mark = mark;
    for (const Expr& input : node->inputs) stack.push_back(&Node::Of(input));
  }
}

}  // namespace

absl::Status Rewrite(Graph& graph, Rule rule) {
  std::vector<Expr> results;
  results.reserve(graph.vertices.size());
  bool changed = false;
  for (const Graph::Vertex& vertex : graph.vertices) {
    Expr& result = results.emplace_back(OverResults(vertex, results));
    const int32_t mark = vertex.node().notes.mark;
    Node::Of(result).notes.mark = mark;
    Node::Of(result).notes.uses = vertex.uses;
    std::optional<Expr> replacement = rule(result);
    if (!replacement) continue;
    STRIDA_RETURN_IF_ERROR(replacement->status());
    if (replacement->dtype() != result.dtype() ||
        replacement->shape() != result.shape()) {
      return absl::InternalError(absl::StrCat(
          "a rewrite turned ",
          internal::TypeString(result.dtype(), result.shape()), " into ",
          internal::TypeString(replacement->dtype(), replacement->shape())));
    }
    result = *std::move(replacement);
    Node::Of(result).notes.uses += vertex.uses;
    if (mark >= 0) MarkNew(result, mark);
    changed = true;
  }
  if (!changed) return absl::OkStatus();
  std::vector<Expr> roots;
  roots.reserve(graph.roots.size());
  for (const int32_t root : graph.roots) roots.push_back(results[root]);
  graph = Graph(roots);
  return absl::OkStatus();
}

}  // namespace strida::graph
