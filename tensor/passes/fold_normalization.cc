#include <cstdint>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/composites.h"
#include "strida/tensor/graph/graph.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/graph/quantized.h"
#include "strida/tensor/passes/match.h"
#include "strida/tensor/passes/passes.h"
#include "strida/tensor/passes/rewrite.h"

namespace strida::graph {
namespace {

// Every part of a product normalizes the rows anew. For more than these, that
// costs more than a kernel of its own.
constexpr int64_t kFewRows = 8;

Expr NormalizedLeft(const Node& call, double epsilon) {
  return NormalizeRows(call.inputs[0], call.inputs.back(), std::nullopt,
                       epsilon, /*centered=*/false);
}

Expr DecomposeQuantized(const Node& call) {
  const auto attributes = call.Get<QuantizedProductAttributes>();
  return QuantizedProduct(
      NormalizedLeft(call, attributes.epsilon),
      {MatrixOf(call), Operands(call.inputs.begin() + 1, call.inputs.end() - 1),
       call.shape.dims().back(), Columns(call.inputs[0])},
      attributes.rounds_a);
}

Expr DecomposeDense(const Node& call) {
  const auto attributes = call.Get<FoldedProductAttributes>();
  const Expr a = NormalizedLeft(call, attributes.epsilon);
  const Expr& b = call.inputs[1];
  if (attributes.tiled) {
    const Expr matrix = Untile(b, {Columns(a), call.shape.dims().back()});
    return FoldedProduct({a}, {matrix}, &b);
  }
  return a.dtype() == b.dtype() ? Product(a, b)
                                : FoldedProduct({a}, {b}, nullptr);
}

constexpr Operation kQuantized = {"MatMul", DecomposeQuantized};
constexpr Operation kDense = {"MatMul", DecomposeDense};

template <typename Attributes>
Dims Normalizing(Attributes attributes, double epsilon) {
  attributes.normalizes_a = true;
  attributes.epsilon = epsilon;
  return Encode(std::move(attributes));
}

std::optional<Expr> Folded(const Expr& x) {
  const Node& product = Node::Of(x);
  if (!IsMatrixProduct(product.kind)) return std::nullopt;
  const Expr& a = product.inputs[0];
  const auto chain = Movements(a);
  const Node& norm = Node::Of(*chain.back());
  if (norm.kind != Kind::kNormalize || a.dtype() != DType::kF32 ||
      a.shape().num_elements() / Columns(a) > kFewRows || !KeepsRows(chain)) {
    return std::nullopt;
  }
  const auto [epsilon, centered, has_scale, has_bias] =
      norm.Get<NormalizeAttributes>();
  if (centered || !has_scale || has_bias) return std::nullopt;

  Operands inputs = product.inputs;
  inputs[0] = Replayed(chain, norm.inputs[0]);
  inputs.push_back(norm.inputs[1]);
  if (product.kind == Kind::kQuantizedProduct) {
    return MakeCall(
        kQuantized, product.kind, x.dtype(), x.shape(), std::move(inputs),
        Normalizing(product.Get<QuantizedProductAttributes>(), epsilon));
  }
  return MakeCall(kDense, Kind::kFoldedProduct, x.dtype(), x.shape(),
                  std::move(inputs),
                  Normalizing(product.kind == Kind::kFoldedProduct
                                  ? product.Get<FoldedProductAttributes>()
                                  : FoldedProductAttributes{},
                              epsilon));
}

}  // namespace

absl::Status FoldNormalizations(Graph& graph) { return Rewrite(graph, Folded); }

}  // namespace strida::graph
