#ifndef STRIDA_TENSOR_LINALG_HOST_CHOLESKY_H_
#define STRIDA_TENSOR_LINALG_HOST_CHOLESKY_H_

#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {

// Writes the upper triangular u for which u^H u = a, from the upper triangle of
// `a`. Both have any strides. False if it meets a pivot of 0 or less.
template <typename T>
bool FactorCholesky(const Matrix<T>& a, const Matrix<T>& u,
                    Workspace& workspace);

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_HOST_CHOLESKY_H_
