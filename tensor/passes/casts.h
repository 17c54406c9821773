#ifndef STRIDA_TENSOR_PASSES_CASTS_H_
#define STRIDA_TENSOR_PASSES_CASTS_H_

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"

namespace strida::graph {

// `x` cast to `dtype`, both real, by the few casts that backends implement.
Expr LegalCast(const Expr& x, DType dtype);

}  // namespace strida::graph

#endif  // STRIDA_TENSOR_PASSES_CASTS_H_
