#ifndef STRIDA_TENSOR_LINALG_HOST_ELEMENTS_H_
#define STRIDA_TENSOR_LINALG_HOST_ELEMENTS_H_

// Work that visits each element once. Matrices have any strides.

#include <cstdint>

#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {

// The two have one shape, and share no element.
template <typename T>
void Copy(const Matrix<T>& from, const Matrix<T>& to, Workspace& workspace);

template <typename T>
void SetToZero(const Matrix<T>& x);
// Zeroes what is below the diagonal. Transpose `x` for what is above.
template <typename T>
void KeepUpperTriangle(const Matrix<T>& x);
// The identity's columns from `first_column` on.
template <typename T>
void SetToIdentity(const Matrix<T>& x, int64_t first_column = 0);

// The rest take `count` contiguous numbers.

// The index of the first of the largest |real| + |imag|, or of a NaN.
template <typename T>
int64_t Largest(const T* x, int64_t count, const Workspace& workspace) {
  return workspace.loops<Real<T>>().largest(reinterpret_cast<const Real<T>*>(x),
                                            count, kIsComplex<T>);
}

// The Euclidean norm. It overflows or underflows only if the result does.
template <typename T>
Real<T> Norm(const T* x, int64_t count, const Workspace& workspace);

// A true division, which is safe for a divisor whose reciprocal overflows.
template <typename T>
void Divide(T* x, int64_t count, T divisor, const Workspace& workspace) {
  using R = Real<T>;
  workspace.loops<R>().substitute(
      {1, count, reinterpret_cast<const R*>(&divisor), 0, 0,
       reinterpret_cast<R*>(x), 0, false, kIsComplex<T>, false});
}

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_HOST_ELEMENTS_H_
