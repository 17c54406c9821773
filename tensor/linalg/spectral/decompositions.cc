#include "strida/tensor/linalg/spectral/decompositions.h"

#include <algorithm>
#include <complex>
#include <cstdint>
#include <optional>

#include "strida/tensor/linalg/host/elements.h"
#include "strida/tensor/linalg/host/householder.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"
#include "strida/tensor/linalg/spectral/deferred.h"
#include "strida/tensor/linalg/spectral/divide.h"
#include "strida/tensor/linalg/spectral/outcome.h"
#include "strida/tensor/linalg/spectral/reductions.h"
#include "strida/tensor/linalg/spectral/row_pass.h"
#include "strida/tensor/linalg/spectral/scaling.h"

namespace strida::internal::linalg {
namespace {

// A matrix that is this much taller than wide is first reduced by QR.
constexpr double kTall = 1.5;

template <typename R>
void StoreValues(double* values, int exponent, const Matrix<R>& to) {
  Scale(Matrix<double>::Row(values, to.columns), exponent);
  for (int64_t i = 0; i < to.columns; ++i) to(0, i) = static_cast<R>(values[i]);
}

// Makes `x` the identity, but for its first n rows and columns.
template <typename T>
void ExtendByIdentity(const Matrix<T>& x, int64_t n) {
  SetToZero(x.Block(0, n, n, x.columns - n));
  SetToZero(x.Block(n, 0, x.rows - n, n));
  SetToIdentity(x.From(n, n));
}

// x = q times the transpose of `rows`, which is first extended to x's shape.
template <typename T>
void TransformBack(const PackedReflectors<T>& q, const Matrix<Real<T>>& rows,
                   const Matrix<T>& x, Workspace& workspace) {
  const int64_t n = rows.rows;
  if constexpr (kIsComplex<T>) SetToZero(x.Block(0, 0, n, n));
  Copy(rows.Transposed(),
       {reinterpret_cast<Real<T>*>(x.data), n, n, x.row_stride * kParts<T>,
        x.column_stride * kParts<T>},
       workspace);
  ExtendByIdentity(x, n);
  q.Apply(x, workspace);
}

// a = u diag(values) v^T, for a moderate `a` that is not wide.
template <typename T>
bool DecomposeTall(const Matrix<T>& a, double* values, const Matrix<T>& u,
                   const Matrix<T>& v, Workspace& workspace) {
  using R = Real<T>;
  const int64_t m = a.rows, n = a.columns;
  Scope scope(workspace);
  if (static_cast<double>(m) > kTall * static_cast<double>(n)) {
    const Matrix<T> r = scope.RowMajor<T>(n, n);
    if (!scope.ok()) return false;
    const auto q = Reflectors<T>::FactorQr(a, r, scope);
    if (!scope.ok()) return false;
    if (u.empty()) return DecomposeTall(r, values, u, v, workspace);
    if (!DecomposeTall(r, values, u.Block(0, 0, n, n), v, workspace)) {
      return false;
    }
    ExtendByIdentity(u, n);
    q.Apply(Side::kLeft, Form::kPlain, u, workspace);
    return true;
  }
  const Matrix<T> reduced = DeferredMatrix<T>::Allocate(m, n, scope);
  auto* off_diagonal = scope.Array<double>(n);
  const Matrix<R> left = scope.RowMajor<R>(v.rows, v.rows);
  const Matrix<R> right = scope.RowMajor<R>(v.rows, v.rows);
  if (!scope.ok()) return false;
  Copy(a, reduced, workspace);
  auto sides = Bidiagonalize(reduced, values, off_diagonal, scope);
  if (!SolveBidiagonal(n, values, off_diagonal, left, right, workspace)) {
    return false;
  }
  if (u.empty()) return true;
  TransformBack(sides.left, left, u, workspace);
  sides.right.ConjugateAll();
  TransformBack(sides.right, right, v, workspace);
  return true;
}

}  // namespace

template <typename T>
Outcome DecomposeHermitian(const Matrix<T>& a, const Matrix<Real<T>>& values,
                           const Matrix<T>& vectors, Workspace& workspace) {
  const int64_t n = a.rows;
  Scope scope(workspace);
  const Matrix<T> reduced = DeferredMatrix<T>::Allocate(n, n, scope);
  auto* diagonal = scope.Array<double>(n);
  auto* off_diagonal = scope.Array<double>(n);
  const auto rows = scope.RowMajor<Real<T>>(vectors.rows, vectors.rows);
  if (!scope.ok()) return Outcome::kDone;
  Copy(a, reduced, workspace);
  for (int64_t i = 0; i < n; ++i) {
    const int64_t block = i / kPassColumns<T> * kPassColumns<T>;
    std::fill_n(&reduced(i, 0), block, T());
    for (int64_t j = block; j < i; ++j)
      reduced(i, j) = Conjugate(reduced(j, i));
    reduced(i, i) = std::real(reduced(i, i));
  }
  const std::optional<int> peak = PeakExponent(reduced, workspace);
  if (!peak) return Outcome::kNotFinite;
  const int exponent = IsModerate(*peak) ? 0 : *peak;
  Scale(reduced, -exponent);
  const auto q = Tridiagonalize(reduced, diagonal, off_diagonal, scope);
  if (!SolveTridiagonal(n, diagonal, off_diagonal, rows, workspace)) {
    return Outcome::kNotConverged;
  }
  StoreValues(diagonal, exponent, values);
  if (!vectors.empty()) TransformBack(q, rows, vectors, workspace);
  return Outcome::kDone;
}

template <typename T>
Outcome DecomposeSingular(const Matrix<T>& a, const Matrix<Real<T>>& values,
                          const Matrix<T>& u, const Matrix<T>& vh,
                          Workspace& workspace) {
  if (a.rows < a.columns) {
    return DecomposeSingular(a.Transposed(), values, vh.Transposed(),
                             u.Transposed(), workspace);
  }
  // A broadcast matrix may be too large to copy, and then to look through.
  Scope(workspace).RowMajor<T>(a.rows, a.columns);
  if (!workspace.ok()) return Outcome::kDone;
  Scope scope(workspace);
  auto* found = scope.Array<double>(a.columns);
  const std::optional<Scaled<T>> scaled = Moderate(a, scope);
  if (!scaled) return Outcome::kNotFinite;
  if (!DecomposeTall(scaled->matrix, found, u, vh.Transposed(), workspace)) {
    return Outcome::kNotConverged;
  }
  StoreValues(found, scaled->exponent, values);
  return Outcome::kDone;
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define STRIDA_INSTANTIATE(T)                                                  \
  template Outcome DecomposeHermitian(                                         \
      const Matrix<T>&, const Matrix<Real<T>>&, const Matrix<T>&, Workspace&); \
  template Outcome DecomposeSingular(const Matrix<T>&, const Matrix<Real<T>>&, \
                                     const Matrix<T>&, const Matrix<T>&,       \
                                     Workspace&);
// NOLINTEND(bugprone-macro-parentheses)
STRIDA_FOR_EACH_NUMBER(STRIDA_INSTANTIATE)
#undef STRIDA_INSTANTIATE

}  // namespace strida::internal::linalg
