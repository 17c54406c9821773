#ifndef STRIDA_TENSOR_PASSES_REWRITE_H_
#define STRIDA_TENSOR_PASSES_REWRITE_H_

#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/graph.h"

namespace strida::graph {

// Gives a replacement of the same dtype and shape, or nothing.
using Rule = absl::FunctionRef<std::optional<Expr>(const Expr&)>;

// Shows `rule` each vertex once, from the leaves up, over inputs that it has
// already rewritten. In what it sees, equal values are one node, and the notes
// have their uses. It does not see its own results.
absl::Status Rewrite(Graph& graph, Rule rule);

}  // namespace strida::graph

#endif  // STRIDA_TENSOR_PASSES_REWRITE_H_
