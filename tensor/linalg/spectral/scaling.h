#ifndef STRIDA_TENSOR_LINALG_SPECTRAL_SCALING_H_
#define STRIDA_TENSOR_LINALG_SPECTRAL_SCALING_H_

// Exact scaling by powers of 2, so that no decomposition overflows or
// underflows. Matrices have any strides.

#include <optional>

#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {

// The exponent of the largest real or imaginary part, or 0 if all are zero.
// Nothing if any is NaN or infinite.
template <typename T>
std::optional<int> PeakExponent(const Matrix<T>& x, const Workspace& workspace);

// Multiplies by 2 to the power `exponent`.
template <typename T>
void Scale(const Matrix<T>& x, int exponent);

// Whether a matrix with that PeakExponent can be decomposed as it is.
inline bool IsModerate(int exponent) {
  return exponent >= -8 && exponent <= 24;
}

// A matrix that is `matrix` times 2 to the power `exponent`.
template <typename T>
struct Scaled {
  Matrix<T> matrix;
  int exponent;
};
// `x` itself if it is moderate, or else a scaled copy. Nothing if it is not
// finite, or for want of memory.
template <typename T>
std::optional<Scaled<T>> Moderate(const Matrix<T>& x, Scope& scope);

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_SCALING_H_
