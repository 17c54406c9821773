#ifndef STRIDA_TENSOR_AUTOGRAD_CONVOLUTION_WEIGHTS_H_
#define STRIDA_TENSOR_AUTOGRAD_CONVOLUTION_WEIGHTS_H_

#include <cstdint>

#include "strida/tensor/expr.h"
#include "strida/tensor/ops/internal/windows.h"

namespace strida::autograd {

// The gradient by a convolution's weights, from its input `x` and its result's
// cotangent `g`, both f32 or f64. The CPU never stores all the windows.
Expr WeightGradient(const Expr& x, const Expr& g, int64_t groups,
                    const internal::Windows& windows);

}  // namespace strida::autograd

#endif  // STRIDA_TENSOR_AUTOGRAD_CONVOLUTION_WEIGHTS_H_
