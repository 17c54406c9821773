#ifndef STRIDA_TENSOR_LINALG_SPECTRAL_SCHUR_H_
#define STRIDA_TENSOR_LINALG_SPECTRAL_SCHUR_H_

#include <complex>
#include <cstdint>

#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {

// Replaces the upper Hessenberg `h`, whose largest element is about 1, with its
// Schur form z^H h z. That is triangular, but for a 2 by 2 block for each pair
// of complex eigenvalues of a real matrix. If `z` is empty, only the diagonal
// blocks are right. Both have dense columns, and T is double or its complex.
// Returns false if it fails to converge, or for want of memory.
template <typename T>
bool ReduceToSchurForm(const Matrix<T>& h, const Matrix<T>& z,
                       Workspace& workspace);

// Of the Schur form `t`, in its order. The first of a pair has the positive
// imaginary part.
template <typename T>
void ReadEigenvalues(const Matrix<T>& t, std::complex<double>* values);

template <typename T>
bool StartsPair(const Matrix<T>& t, int64_t i) {
  return !kIsComplex<T> && i + 1 < t.rows && t(i + 1, i) != T(0);
}

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_SCHUR_H_
