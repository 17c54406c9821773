#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/graph.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/passes/casts.h"
#include "strida/tensor/passes/passes.h"
#include "strida/tensor/passes/rewrite.h"

namespace strida::graph {
namespace {

// Backends cast between the dtypes that compute, but f16 and bf16 only to and
// from f32.
bool IsLegalCast(DType from, DType to) {
  if (IsStorageOnly(from) || IsStorageOnly(to)) return false;
  return from == DType::kF32 || to == DType::kF32 ||
         (!IsNarrowFloat(from) && !IsNarrowFloat(to));
}

std::optional<Expr> Legalized(const Expr& x) {
  const Node& node = Node::Of(x);
  if (node.kind != Kind::kElementwise || node.op == Op::kSelect ||
      node.op == Op::kBitcast) {
    return std::nullopt;
  }
  const DType from = node.inputs[0].dtype();
  if (node.op == Op::kCast) {
    if (IsLegalCast(from, node.dtype)) return std::nullopt;
    return Broadcast(LegalCast(node.inputs[0], node.dtype), node.shape);
  }
  if (!IsNarrowFloat(from)) return std::nullopt;
  Operands wide;
  for (const Expr& input : node.inputs) {
    wide.push_back(LegalCast(input, DType::kF32));
  }
  const Expr result =
      Elementwise(node.op, internal::ComputeDType(node.dtype), std::move(wide));
  return Broadcast(LegalCast(result, node.dtype), node.shape);
}

}  // namespace

absl::Status LegalizeDTypes(Graph& graph) { return Rewrite(graph, Legalized); }

}  // namespace strida::graph
