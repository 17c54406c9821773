#ifndef STRIDA_TENSOR_LINALG_SPECTRAL_DECOMPOSITIONS_H_
#define STRIDA_TENSOR_LINALG_SPECTRAL_DECOMPOSITIONS_H_

// The Hermitian eigenproblem and the SVD of one matrix, with any strides.
// `values` is a row. Vectors that are not wanted are empty matrices.

#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"
#include "strida/tensor/linalg/spectral/outcome.h"

namespace strida::internal::linalg {

// Reads the upper triangle of `a`, which may be conjugated. The values rise,
// and the vectors are columns.
template <typename T>
Outcome DecomposeHermitian(const Matrix<T>& a, const Matrix<Real<T>>& values,
                           const Matrix<T>& vectors, Workspace& workspace);

// a = u diag(values) vh, and the values fall. The larger of `u` and `vh` may be
// square or reduced.
template <typename T>
Outcome DecomposeSingular(const Matrix<T>& a, const Matrix<Real<T>>& values,
                          const Matrix<T>& u, const Matrix<T>& vh,
                          Workspace& workspace);

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_DECOMPOSITIONS_H_
