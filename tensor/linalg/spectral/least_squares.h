#ifndef STRIDA_TENSOR_LINALG_SPECTRAL_LEAST_SQUARES_H_
#define STRIDA_TENSOR_LINALG_SPECTRAL_LEAST_SQUARES_H_

#include <cstdint>

#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"
#include "strida/tensor/linalg/spectral/outcome.h"

namespace strida::internal::linalg {

// The shortest x that minimizes the length of each column of b - a x, where
// singular values up to `tolerance` times the largest count as zero.
template <typename T>
struct LeastSquares {
  Outcome Solve(Workspace& workspace);

  Matrix<T> a, b;
  Real<T> tolerance;
  Matrix<T> x;
  // Rows: those lengths squared, and the singular values of `a`.
  Matrix<Real<T>> residuals, values;
  int64_t rank = 0;
};

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_LEAST_SQUARES_H_
