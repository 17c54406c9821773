#ifndef STRIDA_TENSOR_LINALG_HOST_HOUSEHOLDER_H_
#define STRIDA_TENSOR_LINALG_HOST_HOUSEHOLDER_H_

// Householder reflectors H = I - tau v v^H with v[0] = 1, as in LAPACK, and
// their products Q = H_0 H_1 ... Matrices have any strides.

#include <cstdint>

#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/strips.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {

// Returns the tau for which H^H x = (beta, 0, ...) with a real beta, whose sign
// is opposite to the real part of x[0]. Leaves beta in x[0], and the rest of v
// after it. If x has that form already, tau is 0 and beta is x[0].
template <typename T>
T MakeReflector(T* x, int64_t count, const Workspace& workspace);

enum class Side : uint8_t { kLeft, kRight };
enum class Form : uint8_t { kPlain, kAdjoint };

// A Q of m by m, as blocks I - V T V^H. It lives in the Scope that made it, and
// does nothing if that lacked memory.
template <typename T>
class Reflectors {
 public:
  // From `packed` of m by k, with k <= m, which may be conjugated. Its column j
  // has the rest of v_j below the diagonal, and the other elements do not
  // count.
  static Reflectors Gather(const Matrix<T>& packed, const T* tau, Scope& scope);
  // a = Q r. `r` has a's columns, and from min(m, n) to m rows, all of which
  // are written. It may be the first rows of `a`, which is otherwise only read.
  static Reflectors FactorQr(const Matrix<T>& a, const Matrix<T>& r,
                             Scope& scope);

  // c = Q c or Q^H c, or on the right c Q or c Q^H.
  void Apply(Side side, Form form, const Matrix<T>& c,
             Workspace& workspace) const;
  // Writes as many of Q's first columns as `q` has.
  void FormQ(const Matrix<T>& q, Workspace& workspace) const;

 private:
  Reflectors(int64_t rows, int64_t columns, Scope& scope);

  Matrix<T> TriangleOf(int64_t block) const;
  void FactorStrip(int64_t strip, const Matrix<T>& r,
                   Workspace& workspace) const;

  Strips<T> v_;  // Its panels have their ones, and the zeros above them.
  Matrix<T> t_;  // Each block's T, one below another.
};

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_HOST_HOUSEHOLDER_H_
