#ifndef STRIDA_TENSOR_LINALG_FACTOR_H_
#define STRIDA_TENSOR_LINALG_FACTOR_H_

// Factorizations and linear systems. linalg.h has the conventions.
//
// A matrix is singular here if elimination meets a pivot of exactly zero. That,
// or its being indefinite, is an InvalidArgument error of the evaluation, which
// names the matrix's place in its batch.

#include <cstdint>

#include "strida/tensor/expr.h"

namespace strida::linalg {

// x such that a @ x = b, for a square `a` that is not singular. A `b` of rank 1
// is one column; otherwise the batches broadcast.
Expr Solve(const Expr& a, const Expr& b);

struct TriangularOptions {
  bool upper = false;
  bool unit_diagonal = false;  // The diagonal counts as ones, and is not read.
};
// As Solve, reading only the lower triangle of `a`, or the upper.
Expr SolveTriangular(const Expr& a, const Expr& b,
                     const TriangularOptions& options = {});

// The inverse. To apply it, Solve is faster and more accurate.
Expr Inv(const Expr& a);

// The determinant, which is 0 for a singular matrix and 1 for an empty one.
Expr Det(const Expr& a);

struct SlogDetResult {
  Expr sign;       // Of magnitude 1, or 0 for a singular matrix.
  Expr logabsdet;  // Real, and -infinity for a singular matrix.
};
// The determinant as sign * Exp(logabsdet), for one that would overflow.
SlogDetResult SlogDet(const Expr& a);

struct CholeskyOptions {
  bool upper = false;
};
// The lower triangular l for which l @ l^H is the positive definite `a`, or
// with `upper` its conjugate transpose. Only that triangle of `a` is read.
Expr Cholesky(const Expr& a, const CholeskyOptions& options = {});

// For `a` of [..., m, n], and k = min(m, n).
struct LuResult {
  Expr permutation;  // i64 [..., m]: row i of l @ u is that row of `a`.
  Expr l;            // [..., m, k], lower triangular with a unit diagonal.
  Expr u;            // [..., k, n], upper triangular.
};
// Elimination with partial pivoting. A singular matrix is no error.
LuResult Lu(const Expr& a);

// For `a` of [..., m, n], `q` has min(m, n) columns, or all m.
enum class QrMode : uint8_t { kReduced, kComplete };
struct QrResult {
  Expr q;  // Its columns are orthonormal.
  Expr r;  // Upper triangular, with a real diagonal that has LAPACK's signs.
};
// a = q @ r, by Householder reflections.
QrResult Qr(const Expr& a, QrMode mode = QrMode::kReduced);

}  // namespace strida::linalg

#endif  // STRIDA_TENSOR_LINALG_FACTOR_H_
