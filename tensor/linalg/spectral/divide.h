#ifndef STRIDA_TENSOR_LINALG_SPECTRAL_DIVIDE_H_
#define STRIDA_TENSOR_LINALG_SPECTRAL_DIVIDE_H_

// Tridiagonal eigenproblems and bidiagonal SVDs, by divide and conquer. It
// leaves nearly all the work to products, where a QR iteration would apply
// some 3 n^2 rotations one by one.
//
// The values replace `diagonal`. Each vector is a dense row of a matrix of n by
// n, which is empty if none are wanted. Each returns false if it fails to
// converge, or for want of memory.

#include <cstdint>

#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {

// The values rise.
template <typename R>
bool SolveTridiagonal(int64_t n, double* diagonal, const double* off_diagonal,
                      const Matrix<R>& vectors, Workspace& workspace);

// For an upper bidiagonal matrix. The values fall.
template <typename R>
bool SolveBidiagonal(int64_t n, double* diagonal, const double* off_diagonal,
                     const Matrix<R>& left, const Matrix<R>& right,
                     Workspace& workspace);

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_DIVIDE_H_
