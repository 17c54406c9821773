#include "strida/tensor/linalg/factor_gradients.h"

#include <cmath>
#include <cstdint>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/linalg/adjoint.h"
#include "strida/tensor/linalg/factor.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/creation.h"
#include "strida/tensor/ops/dtypes.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/linalg.h"
#include "strida/tensor/ops/logic.h"
#include "strida/tensor/ops/manipulation.h"
#include "strida/tensor/ops/reduction.h"

namespace strida::internal::linalg {
namespace {

namespace la = strida::linalg;
using graph::Columns;
using graph::Cotangents;
using graph::Rows;
using graph::Transposed;

// The inverse of t's transpose, times x; and x times that inverse.
Expr LeftSolved(const Expr& t, bool upper, const Expr& x, bool unit = false) {
  return la::SolveTriangular(Transposed(t), x, {!upper, unit});
}
Expr RightSolved(const Expr& x, const Expr& t, bool upper) {
  return Transposed(la::SolveTriangular(t, Transposed(x), {upper}));
}

Expr PerMatrix(const Expr& x) { return ExpandDims(x, {-2, -1}); }

// The matrix p for which p @ a = l @ u.
Expr Permuting(const Expr& rows, DType dtype) {
  return AsType(ExpandDims(rows, -1) == Positions(Columns(rows), rows.device()),
                dtype);
}

}  // namespace

Cotangents OfSolve(const Adjoint& call) {
  const Expr by_b = la::Solve(Transposed(call.input(0)), call.cotangent(0));
  return {-MatMul(by_b, Transposed(call.result(0))), by_b};
}

Cotangents OfInv(const Adjoint& call) {
  const Expr x = Transposed(call.result(0));
  return {-MatMul(x, MatMul(call.cotangent(0), x))};
}

Cotangents OfSolveTriangular(const Adjoint& call) {
  const bool upper = call.flag(2), unit = call.flag(1);
  const Expr by_b = LeftSolved(call.input(0), upper, call.cotangent(0), unit);
  const Expr by_a = -MatMul(by_b, Transposed(call.result(0)));
  return {upper ? Triu(by_a, unit ? 1 : 0) : Tril(by_a, unit ? -1 : 0), by_b};
}

// The cofactors, det(a) times the transposed inverse. They are continuous, so
// for a singular matrix a tiny pivot may stand for one of zero.
Cotangents OfDet(const Adjoint& call) {
  const auto [rows, l, u] = la::Lu(call.input(0));
  const DType dtype = u.dtype();
  const double epsilon = dtype == DType::kF64 ? 0x1p-52 : 0x1p-23;
  const Expr pivots = Abs(Diagonal(u, 0, -2, -1));
  const Expr least = Min(Where(pivots == 0, INFINITY, pivots), -1);
  const Expr tiny = epsilon * PerMatrix(Where(IsInf(least), epsilon, least));
  const Expr regular =
      u + Where((u == 0) & Eye(Rows(u), DType::kBool, u.device()), tiny, 0);
  const Expr p = Permuting(rows, dtype);
  const Expr inverse = la::SolveTriangular(
      regular, la::SolveTriangular(l, p, {.unit_diagonal = true}),
      {.upper = true});
  const Expr det = la::Det(p) * Prod(Diagonal(regular, 0, -2, -1), -1);
  return {PerMatrix(call.cotangent(0) * det) * Transposed(inverse)};
}

Cotangents OfSlogDet(const Adjoint& call) {
  if (!call.has_cotangent(1)) return {};
  return {PerMatrix(call.cotangent(1)) * Transposed(la::Inv(call.input(0)))};
}

Cotangents OfCholesky(const Adjoint& call) {
  const Expr l = call.result(0);
  const Expr half = Tril(MatMul(Transposed(l), call.cotangent(0))) / 2;
  const Expr left = LeftSolved(l, false, half + Transposed(Tril(half, -1)));
  return {LeftSolved(l, false, Transposed(left))};
}

Cotangents OfLu(const Adjoint& call) {
  const Expr l = call.result(0), u = call.result(1);
  if (Rows(l) != Columns(u))
    return call.Refuse("for matrices that are not square");
  const Expr middle = Tril(MatMul(Transposed(l), call.cotangent(0)), -1) +
                      Triu(MatMul(call.cotangent(1), Transposed(u)));
  return {MatMul(Transposed(Permuting(call.result(2), l.dtype())),
                 RightSolved(LeftSolved(l, false, middle, true), u, true))};
}

Cotangents OfQr(const Adjoint& call) {
  const Expr q = call.result(0), r = call.result(1);
  const Expr by_q = call.cotangent(0), by_r = call.cotangent(1);
  const int64_t k = Rows(r), n = Columns(r);
  if (k > n) return call.Refuse("in the complete mode of a tall matrix");
  const Expr b = MatMul(by_r, Transposed(r)) - MatMul(Transposed(q), by_q);
  if (k == n) {
    return {RightSolved(MatMul(q, Triu(b) + Transposed(Triu(b, 1))) + by_q, r,
                        true)};
  }
  const int last = r.rank() - 1;
  const Expr square = RightSolved(MatMul(q, Tril(Transposed(b) - b)),
                                  SliceAxis(r, last, Range(0, k)), true);
  return {Bordered(square, last, 0, n - k, 0) + MatMul(q, by_r)};
}

}  // namespace strida::internal::linalg
