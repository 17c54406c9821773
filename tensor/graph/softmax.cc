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
  const Term total(ReduceKeeping(Reduction::kSum, exp, axis));
  return Convert(logarithm ? shifted - Log(total) : exp / total, call.dtype);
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
