#include <optional>
#include <utility>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/composites.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"

namespace strida::graph {
namespace {

using formula::Term;

Expr Decompose(const Node& call) {
  const auto attributes = call.Get<NormalizeAttributes>();
  const DType wide = internal::ComputeDType(call.dtype);
  const auto mean = [&](const Term& x) {
    return Term(ReduceKeeping(Reduction::kSum, x, x.rank() - 1)) /
           Term(Constant(Columns(x), wide));
  };
  Term x(Convert(call.inputs[0], wide));
  if (attributes.centered) x = x - mean(x);
  x = x / Sqrt(mean(x * x) + Term(Constant(attributes.epsilon, wide)));
  if (attributes.has_scale) x = x * Term(Convert(call.inputs[1], wide));
  if (attributes.has_bias) x = x + Term(Convert(call.inputs.back(), wide));
  return Convert(x, call.dtype);
}

constexpr Operation kNormalize = {"normalization", Decompose};

}  // namespace

Expr NormalizeRows(const Expr& x, const std::optional<Expr>& scale,
                   const std::optional<Expr>& bias, double epsilon,
                   bool centered) {
  if (!x.ok()) return x;
  Operands inputs = {x};
  if (scale) inputs.push_back(Broadcast(*scale, Columns(x)));
  if (bias) inputs.push_back(Broadcast(*bias, Columns(x)));
  return MakeCall(kNormalize, Kind::kNormalize, x.dtype(), x.shape(),
                  std::move(inputs),
                  Encode(NormalizeAttributes{
                      epsilon, centered, scale.has_value(), bias.has_value()}));
}

}  // namespace strida::graph
