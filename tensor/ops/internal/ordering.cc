#include "strida/tensor/ops/internal/ordering.h"

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/internal/complex_math.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/real_math.h"

namespace strida::internal {

using formula::Term;

Expr AscendingOrder(const Expr& x) {
  if (!IsComplex(x.dtype())) {
    return graph::Sort(Widen(x), 0, /*descending=*/false,
                       /*gives_indices=*/true);
  }
  const formula::Pair z = Parts(Term(x));
  const Expr by_imag = AscendingOrder(z.im);
  const Term real = Select(IsNan(z.im), z.im, z.re);
  return graph::Gather(by_imag,
                       {AscendingOrder(graph::Gather(real, {by_imag}))});
}

}  // namespace strida::internal
