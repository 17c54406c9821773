#include "strida/tensor/linalg/spectral/reductions.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>

#include "strida/tensor/linalg/host/householder.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/product.h"
#include "strida/tensor/linalg/host/workspace.h"
#include "strida/tensor/linalg/spectral/deferred.h"

namespace strida::internal::linalg {
namespace {

// The sum of conj(x[i]) * y[i], from `first` to `end`.
template <typename T>
T Dot(T* x, T* y, int64_t first, int64_t end, Workspace& workspace) {
  T sum = 0;
  Multiply(Matrix<T>::Row(x + first, end - first).Conjugated(),
           Matrix<T>::Column(y + first, end - first), Use::kReplace,
           Matrix<T>::Row(&sum, 1), workspace);
  return sum;
}

// Makes the reflector H for which row H is zero after `first`, and leaves it in
// the row as MakeReflector does. `v` held the one for `first` - 1.
template <typename T>
T ReflectRow(T* row, int64_t first, int64_t end, T* v, Workspace& workspace) {
  for (int64_t j = first; kIsComplex<T> && j < end; ++j) {
    row[j] = Conjugate(row[j]);
  }
  const T tau = MakeReflector(row + first, end - first, workspace);
  std::copy(row + first, row + end, v + first);
  v[first - 1] = 0;
  v[first] = 1;
  return tau;
}

// Those that ReflectRow has left in each row of `a` but the last.
template <typename T>
PackedReflectors<T> InRows(const Matrix<T>& a, Scope& scope) {
  const int64_t count = a.columns - 1;
  return {a.Block(0, 1, count, count).Transposed(), scope.Array<T>(count), 1};
}

}  // namespace

// With w = a v and y = tau w - |tau|^2 (v^H w) v / 2, H^H a H is
// a - y v^H - v y^H.
template <typename T>
PackedReflectors<T> Tridiagonalize(const Matrix<T>& a, double* diagonal,
                                   double* off_diagonal, Scope& scope) {
  using Deferred = DeferredMatrix<T>;
  Workspace& workspace = scope.workspace();
  const int64_t n = a.rows;
  const PackedReflectors<T> q = InRows(a, scope);
  Deferred matrix(a, /*is_hermitian=*/true, scope);
  T* v = Deferred::Vector(n, scope);
  T* w = Deferred::Vector(n, scope);
  T* sums = Deferred::Vector(n, scope);
  for (int64_t k = 0; k < n && scope.ok(); ++k) {
    T* row = matrix.SettleRow(k, k);
    diagonal[k] = std::real(row[k]);
    if (k + 1 == n) break;
    const T tau = q.tau[k] = ReflectRow(row, k + 1, n, v, workspace);
    off_diagonal[k] = std::real(row[k + 1]);
    matrix.Pass(k + 1, k + 1, {v, w, v, 0, sums});
    const Real<T> along =
        std::norm(tau) * std::real(Dot(v, w, k + 1, n, workspace)) / 2;
    const auto [y, v_bar] = matrix.AddTerm();
    const auto [v_copy, y_bar] = matrix.AddTerm();
    for (int64_t i = k + 1; i < n; ++i) y[i] = tau * w[i] - along * v[i];
    std::copy(v + k + 1, v + n, v_copy + k + 1);
    std::transform(v + k + 1, v + n, v_bar + k + 1, Conjugate<T>);
    std::transform(y + k + 1, y + n, y_bar + k + 1, Conjugate<T>);
  }
  return q;
}

// A step takes one pass, not two (Howell and others, 2008). A row's product
// with v gives that row's element of the next column c, and so the same pass
// can add up c^H a. The reflector of c then leaves c^H a / beta as the top row.
template <typename T>
Bidiagonalization<T> Bidiagonalize(const Matrix<T>& a, double* diagonal,
                                   double* off_diagonal, Scope& scope) {
  using Deferred = DeferredMatrix<T>;
  using Limits = std::numeric_limits<Real<T>>;
  // A shorter column counts as zero, since c^H a may have underflowed.
  constexpr Real<T> kLeast =
      Limits::min() / Limits::epsilon() / Limits::epsilon();
  Workspace& workspace = scope.workspace();
  const int64_t m = a.rows, n = a.columns;
  const PackedReflectors<T> left = {scope.ColumnMajor<T>(m, n),
                                    scope.Array<T>(n), 0};
  const PackedReflectors<T> right = InRows(a, scope);
  Deferred matrix(a, /*is_hermitian=*/false, scope);
  T* v = Deferred::Vector(n, scope);
  T* w = Deferred::Vector(m, scope);
  T* sums = Deferred::Vector(n, scope);
  T tau = 0;  // The first column follows no reflector.
  for (int64_t k = 0; k < n && scope.ok(); ++k) {
    T* c = &left.packed(0, k);
    matrix.GetColumn(k, k, c);
    matrix.Pass(k, k, {v, w, c, tau, sums});
    const auto [x, v_bar] = matrix.AddTerm();
    for (int64_t i = k; i < m; ++i) x[i] = tau * w[i];
    std::transform(v + k, v + n, v_bar + k, Conjugate<T>);
    const T along = Dot(c, x, k, m, workspace);
    T* row = matrix.SettleRow(k, k + 1);

    const auto [u, y] = matrix.AddTerm();
    left.tau[k] = MakeReflector(c + k, m - k, workspace);
    const Real<T> beta = std::real(c[k]);
    diagonal[k] = beta;
    if (std::abs(beta) < kLeast) left.tau[k] = 0;
    if (k + 1 == n) break;
    if (left.tau[k] != T(0)) {
      std::copy(c + k + 1, c + m, u + k + 1);
      for (int64_t j = k + 1; j < n; ++j) {
        const T top = (sums[j] - along * v_bar[j]) / beta;
        y[j] = row[j] - top;
        row[j] = top;
      }
    }
    tau = right.tau[k] = ReflectRow(row, k + 1, n, v, workspace);
    off_diagonal[k] = std::real(row[k + 1]);
  }
  return {left, right};
}

// With x = tau a v, H^H a H is a - x v^H - conj(tau) v (v^H a - (v^H x) v^H).
template <typename T>
PackedReflectors<T> ReduceToLowerHessenberg(const Matrix<T>& a, Scope& scope) {
  using Deferred = DeferredMatrix<T>;
  Workspace& workspace = scope.workspace();
  const int64_t n = a.rows;
  const PackedReflectors<T> q = InRows(a, scope);
  Deferred matrix(a, /*is_hermitian=*/false, scope);
  T* v = Deferred::Vector(n, scope);
  T* w = Deferred::Vector(n, scope);
  T* sums = Deferred::Vector(n, scope);
  for (int64_t k = 0; k < n && scope.ok(); ++k) {
    T* row = matrix.SettleRow(k, 0);
    if (k + 1 == n) break;
    const T tau = q.tau[k] = ReflectRow(row, k + 1, n, v, workspace);
    matrix.Pass(k + 1, 0, {v, w, v, 0, sums});
    const auto [x, v_bar] = matrix.AddTerm();
    const auto [v_copy, y] = matrix.AddTerm();
    for (int64_t i = k + 1; i < n; ++i) x[i] = tau * w[i];
    std::copy(v + k + 1, v + n, v_copy + k + 1);
    std::transform(v + k + 1, v + n, v_bar + k + 1, Conjugate<T>);
    const T along = Dot(v, x, k + 1, n, workspace);
    for (int64_t j = 0; j < n; ++j) {
      y[j] = Conjugate(tau) * (sums[j] - along * v_bar[j]);
    }
  }
  return q;
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define STRIDA_INSTANTIATE(T)                                            \
  template PackedReflectors<T> Tridiagonalize(const Matrix<T>&, double*, \
                                              double*, Scope&);          \
  template Bidiagonalization<T> Bidiagonalize(const Matrix<T>&, double*, \
                                              double*, Scope&);
// NOLINTEND(bugprone-macro-parentheses)
STRIDA_FOR_EACH_NUMBER(STRIDA_INSTANTIATE)
#undef STRIDA_INSTANTIATE
template PackedReflectors<double> ReduceToLowerHessenberg(const Matrix<double>&,
                                                          Scope&);
template PackedReflectors<std::complex<double>> ReduceToLowerHessenberg(
    const Matrix<std::complex<double>>&, Scope&);

}  // namespace strida::internal::linalg
