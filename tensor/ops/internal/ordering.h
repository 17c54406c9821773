#ifndef STRIDA_TENSOR_OPS_INTERNAL_ORDERING_H_
#define STRIDA_TENSOR_OPS_INTERNAL_ORDERING_H_

#include "strida/tensor/expr.h"

namespace strida::internal {

// The i64 indices that sort the vector `x` stably, with NaN last. Complex
// numbers go by their real part and then by their imaginary part.
Expr AscendingOrder(const Expr& x);

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_OPS_INTERNAL_ORDERING_H_
