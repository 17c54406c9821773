#ifndef STRIDA_TENSOR_LINALG_SPECTRAL_GENERAL_H_
#define STRIDA_TENSOR_LINALG_SPECTRAL_GENERAL_H_

#include <complex>

#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"
#include "strida/tensor/linalg/spectral/outcome.h"

namespace strida::internal::linalg {

// The eigenvalues of any square matrix, as a row, and unless `vectors` is empty
// its eigenvectors, as Eig gives them. It works in double precision. Matrices
// have any strides.
template <typename T>
Outcome DecomposeGeneral(const Matrix<T>& a,
                         const Matrix<std::complex<Real<T>>>& values,
                         const Matrix<std::complex<Real<T>>>& vectors,
                         Workspace& workspace);

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_GENERAL_H_
