#ifndef STRIDA_TENSOR_LINALG_SPECTRAL_EIGENVECTORS_H_
#define STRIDA_TENSOR_LINALG_SPECTRAL_EIGENVECTORS_H_

#include <complex>

#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {

// Sets the columns of `vectors` to z times the eigenvectors of the Schur form
// `t`, of any lengths. For a pair of a real matrix they are the real and the
// imaginary part of the first one's. T is double or its complex.
template <typename T>
void FindEigenvectors(const Matrix<T>& t, const std::complex<double>* values,
                      const Matrix<T>& z, const Matrix<T>& vectors,
                      Workspace& workspace);

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_EIGENVECTORS_H_
