#ifndef STRIDA_TENSOR_GEMM_H_
#define STRIDA_TENSOR_GEMM_H_

#include "absl/status/status.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/tensor.h"

namespace strida {

// out = alpha * a @ b + beta * out, for matrices of one dtype, as in BLAS: with
// `beta` 0 the old values are not read, and with `alpha` 0 neither are `a` and
// `b`. It works in out's own memory if that prefers row- or column-major order,
// and otherwise through a copy. `out` may overlap `a` or `b`. After an error
// `out` is untouched.
absl::Status Gemm(const Scalar& alpha, const TensorView<>& a,
                  const TensorView<>& b, const Scalar& beta,
                  const TensorMut<>& out);

}  // namespace strida

#endif  // STRIDA_TENSOR_GEMM_H_
