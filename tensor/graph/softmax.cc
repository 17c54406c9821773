#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/composites.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"

namespace strida::graph {
namespace {

using formula::Term;

Expr Decompose(const Node& call) {
  const auto [axis, logarithm] = call.Get<SoftmaxAttributes>();
  const Term x(Convert(call.inputs[0], internal::ComputeDType(call.dtype)));
  const Term shifted = x - Term(ReduceKeeping(Reduction::kMaximum, x, axis));
  const Term exp = Exp(shifted);
  const auto total = [&](const Term& terms) {
    return Term(ReduceKeeping(Reduction::kSum, terms, axis));
  };
  if (!logarithm) return Convert(exp / total(exp), call.dtype);
  // Summed apart, the maxima's ones do not round the small weights away.
  const Term one = As(shifted == 0, x.dtype());
  return Convert(shifted - Log1p(total(exp - one) + (total(one) - 1)),
                 call.dtype);
}

constexpr Operation kSoftmax = {"Softmax", Decompose};

}  // namespace

Expr Softmax(const Expr& x, int axis, bool logarithm) {
  // The kernel takes rows only.
  return MakeCall(kSoftmax, axis == x.rank() - 1 ? Kind::kSoftmax : Kind::kCall,
                  x.dtype(), x.shape(), {x},
                  Encode(SoftmaxAttributes{axis, logarithm}));
}

}  // namespace strida::graph
