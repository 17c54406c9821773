#ifndef STRIDA_TENSOR_LINALG_SPECTRAL_REDUCTIONS_H_
#define STRIDA_TENSOR_LINALG_SPECTRAL_REDUCTIONS_H_

// Reductions to condensed forms by reflectors on both sides. Each overwrites
// `a`, which is from DeferredMatrix::Allocate, and is scaled as scaling.h does.

#include <algorithm>

#include "strida/tensor/linalg/host/householder.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {

// Reflectors, as Reflectors::Gather takes them, that act from row `first` on.
template <typename T>
struct PackedReflectors {
  // x = Q x.
  void Apply(const Matrix<T>& x, Workspace& workspace) const {
    if (packed.empty()) return;
    Scope scope(workspace);
    const auto q = Reflectors<T>::Gather(packed, tau, scope);
    if (!scope.ok()) return;
    q.Apply(Side::kLeft, Form::kPlain, x.Rows(first, packed.rows), workspace);
  }
  // Makes it conj(Q), whose reflectors are the conjugates.
  void ConjugateAll() {
    packed = packed.Conjugated();
    std::transform(tau, tau + packed.columns, tau, Conjugate<T>);
  }

  Matrix<T> packed;
  T* tau;
  int first;
};

// Q^H a Q is real and tridiagonal, for the Hermitian `a`. Returns Q.
template <typename T>
PackedReflectors<T> Tridiagonalize(const Matrix<T>& a, double* diagonal,
                                   double* off_diagonal, Scope& scope);

// left^H a right is real and upper bidiagonal, for a tall or square `a`.
template <typename T>
struct Bidiagonalization {
  PackedReflectors<T> left, right;
};
template <typename T>
Bidiagonalization<T> Bidiagonalize(const Matrix<T>& a, double* diagonal,
                                   double* off_diagonal, Scope& scope);

// Q^H a Q is zero beyond its first superdiagonal, and replaces that much of
// `a`. Returns Q. T is double or its complex.
template <typename T>
PackedReflectors<T> ReduceToLowerHessenberg(const Matrix<T>& a, Scope& scope);

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_REDUCTIONS_H_
