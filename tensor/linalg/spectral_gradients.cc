#include "strida/tensor/linalg/spectral_gradients.h"

#include <cstdint>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/linalg/adjoint.h"
#include "strida/tensor/linalg/spectral.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/creation.h"
#include "strida/tensor/ops/linalg.h"
#include "strida/tensor/ops/logic.h"
#include "strida/tensor/ops/manipulation.h"

namespace strida::internal::linalg {
namespace {

using graph::Columns;
using graph::Cotangents;
using graph::Rows;
using graph::Transposed;

Expr AsRow(const Expr& values) { return ExpandDims(values, -2); }
Expr AsColumn(const Expr& values) { return ExpandDims(values, -1); }
Expr Skew(const Expr& x) { return x - Transposed(x); }

// `diagonal`, and off it x[i, j] / (values[j] - values[i]).
Expr OverGaps(const Expr& x, const Expr& values, const Expr& diagonal) {
  const Expr is_own = Eye(Rows(x), DType::kBool, x.device());
  return Where(is_own, AsRow(diagonal),
               x / Where(is_own, 1, AsRow(values) - AsColumn(values)));
}

}  // namespace

// A routine that gave the vectors too is the same call, and so runs once.
Cotangents OfEigh(const Adjoint& call) {
  const auto [w, v] =
      strida::linalg::Eigh(call.input(0), {.upper = call.flag(1)});
  const Expr by_w = call.cotangent(0);
  const Expr left =
      call.has_cotangent(1)
          ? MatMul(v,
                   OverGaps(Skew(MatMul(Transposed(v), call.cotangent(1))) / 2,
                            w, by_w))
          : v * AsRow(by_w);
  return {MatMul(left, Transposed(v))};
}

Cotangents OfSvd(const Adjoint& call) {
  const int64_t m = Rows(call.input(0)), n = Columns(call.input(0));
  if (!call.has_cotangent(1) && !call.has_cotangent(2)) {
    const auto [u, s, vh] =
        strida::linalg::Svd(call.input(0), {.full_matrices = false});
    return {MatMul(u * AsRow(call.cotangent(0)), vh)};
  }
  const Expr s = call.result(0), u = call.result(1), vh = call.result(2);
  if (Columns(u) != Rows(vh)) {
    return call.Refuse("with full_matrices, unless the matrices are square");
  }
  const Expr by_u = call.cotangent(1), by_vh = call.cotangent(2);
  const Expr left = MatMul(Transposed(u), by_u);
  const Expr right = MatMul(by_vh, Transposed(vh));
  const Expr core = OverGaps(Skew(left) * AsRow(s) - AsColumn(s) * Skew(right),
                             s * s, call.cotangent(0));
  // The longer vectors may also turn out of the space that they span.
  if (m > n && call.has_cotangent(1)) {
    return {MatMul(MatMul(u, core) + (by_u - MatMul(u, left)) / AsRow(s), vh)};
  }
  if (m < n && call.has_cotangent(2)) {
    return {MatMul(
        u, MatMul(core, vh) + (by_vh - MatMul(right, vh)) / AsColumn(s))};
  }
  return {MatMul(u, MatMul(core, vh))};
}

}  // namespace strida::internal::linalg
