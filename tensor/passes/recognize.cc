#include "strida/tensor/passes/recognize.h"

#include <optional>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/graph.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/passes/assumptions.h"
#include "strida/tensor/passes/passes.h"
#include "strida/tensor/passes/rewrite.h"

namespace strida::graph {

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
  return Rewrite(graph, [&](const Expr& x) -> std::optional<Expr> {
    const Node& node = Node::Of(x);
    if (node.dtype != DType::kF32 && node.dtype != DType::kF64) {
      return std::nullopt;
    }
    if (node.kind == Kind::kProduct) return RecognizeAttention(x, assumptions);
    if (node.kind != Kind::kElementwise) return std::nullopt;
    if (std::optional<Expr> found = normalization(x)) return found;
    return RecognizeGelu(x, assumptions);
  });
}

}  // namespace strida::graph
