#include "strida/tensor/linalg/host/householder.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>

#include "strida/tensor/linalg/host/elements.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/product.h"
#include "strida/tensor/linalg/host/strips.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {
namespace {

// The most columns that are reflected one by one. Only short ones stay in L1.
constexpr int64_t kLeafColumns = 8, kTallLeafColumns = 4;
constexpr int64_t kShortColumnBytes = 4096;

// The length of (alpha, rest).
template <typename T>
Real<T> Length(T alpha, Real<T> rest) {
  using Limits = std::numeric_limits<Real<T>>;
  const Real<T> real = std::real(alpha), imag = std::imag(alpha);
  const Real<T> sum = real * real + imag * imag + rest * rest;
  if (sum >= Limits::min() / Limits::epsilon() && sum <= Limits::max()) {
    return std::sqrt(sum);
  }
  return std::hypot(std::hypot(real, imag), rest);
}

// c = (I - v t v^H) c, where only the first `filled` rows of c may be nonzero.
template <typename T>
void Reflect(const Matrix<T>& v, const Matrix<T>& t, const Matrix<T>& c,
             int64_t filled, Workspace& workspace) {
  if (c.empty()) return;
  Scope scope(workspace);
  const Matrix<T> inner = scope.RowMajor<T>(v.columns, c.columns);
  const Matrix<T> weights = scope.RowMajor<T>(v.columns, c.columns);
  if (!scope.ok()) return;
  Multiply(v.Rows(0, filled).Adjoint(), c.Rows(0, filled), Use::kReplace, inner,
           workspace);
  Multiply(t, inner, Use::kReplace, weights, workspace);
  Multiply(v, weights, Use::kSubtract, c, workspace);
}

// Fills column j of `t`, given products[i] = v_j^H v_i.
template <typename T>
void ExtendTriangle(const Matrix<T>& t, int64_t j, T tau, const T* products) {
  for (int64_t i = 0; i < j; ++i) {
    T sum = 0;
    for (int64_t p = i; p < j; ++p) sum += t(i, p) * Conjugate(products[p]);
    t(i, j) = -tau * sum;
  }
  t(j, j) = tau;
}

// Turns the column-major `v` into its reflectors, with their ones and zeros.
// Fills the upper triangles of `r` and `t`; the rest of `t` is zero.
template <typename T>
void FactorPanel(const Matrix<T>& v, const Matrix<T>& r, const Matrix<T>& t,
                 Workspace& workspace) {
  const int64_t m = v.rows, n = v.columns;
  const int64_t leaf =
      m * sizeof(T) <= kShortColumnBytes ? kLeafColumns : kTallLeafColumns;
  if (n <= leaf) {
    for (int64_t j = 0; j < n; ++j) {
      const T tau = MakeReflector(&v(j, j), m - j, workspace);
      for (int64_t i = 0; i <= j; ++i) {
        r(i, j) = v(i, j);
        v(i, j) = i == j ? 1 : 0;
      }
      const Matrix<T> column = v.Columns(j, 1);
      T products[kLeafColumns];
      const Matrix<T> row = Matrix<T>::Row(products, n);
      Multiply(column.Adjoint(), v, Use::kReplace, row, workspace);
      ExtendTriangle(t, j, tau, products);
      for (int64_t i = j + 1; i < n; ++i) products[i] *= Conjugate(tau);
      Multiply(column, row.From(0, j + 1), Use::kSubtract, v.From(0, j + 1),
               workspace);
    }
    return;
  }
  const int64_t half = RoundUp(n / 2, leaf), rest = n - half;
  const Matrix<T> left = v.Columns(0, half), t_left = t.Block(0, 0, half, half);
  FactorPanel(left, r, t_left, workspace);
  Reflect(left, t_left.Adjoint(), v.From(0, half), m, workspace);
  Copy(v.Block(0, half, half, rest), r.Block(0, half, half, rest), workspace);
  SetToZero(v.Block(0, half, half, rest));
  const Matrix<T> right = v.From(half, half), t_right = t.From(half, half);
  FactorPanel(right, r.From(half, half), t_right, workspace);

  Scope scope(workspace);
  const Matrix<T> corner = t.Block(0, half, half, rest);
  const Matrix<T> inner = scope.RowMajor<T>(half, rest);
  const Matrix<T> scaled = scope.RowMajor<T>(half, rest);
  if (!scope.ok()) return;
  Multiply(left.From(half, 0).Adjoint(), right, Use::kReplace, inner,
           workspace);
  Multiply(t_left, inner, Use::kReplace, scaled, workspace);
  Multiply(scaled, t_right, Use::kSubtract, corner, workspace);
}

}  // namespace

template <typename T>
T MakeReflector(T* x, int64_t count, const Workspace& workspace) {
  using R = Real<T>;
  using Limits = std::numeric_limits<R>;
  const T alpha = x[0];
  const R rest = Norm(x + 1, count - 1, workspace);
  if (rest == 0 && std::imag(alpha) == 0) return 0;
  const R length = Length(alpha, rest);
  // A tiny length has lost digits, and a huge one overflows when alpha is
  // added.
  constexpr R kTiny = Limits::min() / Limits::epsilon();
  if (length < kTiny || (length > Limits::max() / 4 && std::isfinite(length))) {
    const R scale = length < kTiny ? kTiny : 8;
    Divide(reinterpret_cast<R*>(x), count * kParts<T>, scale, workspace);
    const T tau = MakeReflector(x, count, workspace);
    x[0] *= scale;
    return tau;
  }
  const R beta = -std::copysign(length, std::real(alpha));
  Divide(x + 1, count - 1, alpha - beta, workspace);
  x[0] = beta;
  return (beta - alpha) / beta;
}

template <typename T>
Reflectors<T>::Reflectors(int64_t rows, int64_t columns, Scope& scope)
    : v_(rows, columns, StripWidth<T>(rows, std::min(rows, columns)), scope),
      t_(scope.RowMajor<T>(std::min(rows, columns),
                           std::min({rows, columns, v_.width()}))) {
  if (scope.ok()) SetToZero(t_);
}

template <typename T>
Matrix<T> Reflectors<T>::TriangleOf(int64_t block) const {
  const int64_t size = v_.Panel(block).columns;
  return t_.Block(block * v_.width(), 0, size, size);
}

template <typename T>
Reflectors<T> Reflectors<T>::Gather(const Matrix<T>& packed, const T* tau,
                                    Scope& scope) {
  const Reflectors all(packed.rows, packed.columns, scope);
  if (!scope.ok()) return all;
  const int64_t width = all.v_.width();
  scope.workspace().ForEach(
      all.v_.panels(),
      ProductNanoseconds<T>(packed.rows, packed.columns, width),
      [&](int64_t block, Workspace& own) {
        const int64_t first = block * width;
        const Matrix<T> v = all.v_.Panel(block);
        const int64_t n = v.columns;
        Copy(packed.Block(first, first, v.rows, n), v, own);
        KeepUpperTriangle(v.Rows(0, n).Transposed());
        for (int64_t j = 0; j < n; ++j) v(j, j) = 1;
        Scope inner(own);
        const Matrix<T> products = inner.RowMajor<T>(n, n);
        if (!inner.ok()) return;
        Multiply(v.Adjoint(), v, Use::kReplace, products, own);
        for (int64_t j = 0; j < n; ++j) {
          ExtendTriangle(all.TriangleOf(block), j, tau[first + j],
                         &products(j, 0));
        }
      });
  return all;
}

template <typename T>
void Reflectors<T>::FactorStrip(int64_t strip, const Matrix<T>& r,
                                Workspace& workspace) const {
  const int64_t first = strip * v_.width();
  const Matrix<T> panel = v_.Panel(strip), t = TriangleOf(strip);
  const int64_t n = panel.columns;
  Scope scope(workspace);
  const Matrix<T> columns = scope.ColumnMajor<T>(panel.rows, n);
  if (!scope.ok()) return;
  const Matrix<T> out = v_.PartOf(r, strip);
  Copy(v_[strip].Rows(0, first), out.Rows(0, first), workspace);
  Copy(panel, columns, workspace);
  SetToZero(out.From(first, 0));
  FactorPanel(columns, out.From(first, 0), t, workspace);
  Copy(columns, panel, workspace);
  // In a wide matrix, the last panel may end before its strip does.
  const Matrix<T> beyond = v_[strip].From(first, n);
  Reflect(panel, t.Adjoint(), beyond, beyond.rows, workspace);
  Copy(beyond, out.From(first, n), workspace);
}

template <typename T>
Reflectors<T> Reflectors<T>::FactorQr(const Matrix<T>& a, const Matrix<T>& r,
                                      Scope& scope) {
  const Reflectors all(a.rows, a.columns, scope);
  const Strips<T>& v = all.v_;
  if (a.empty()) return all;
  Sweep{v.count(),
        v.panels(),
        ProductNanoseconds<T>(a.rows, v.width(),
                              2 * std::min(a.rows, v.width()) + 32),
        [&](int64_t strip, Workspace& own) {
          Copy(v.PartOf(a, strip), v[strip], own);
        },
        [&](int64_t panel, int64_t strip, Workspace& own) {
          const Matrix<T> c = v[strip].From(panel * v.width(), 0);
          Reflect(v.Panel(panel), all.TriangleOf(panel).Adjoint(), c, c.rows,
                  own);
          if (panel + 1 == v.panels()) Copy(v[strip], v.PartOf(r, strip), own);
        },
        [&](int64_t strip, Workspace& own) { all.FactorStrip(strip, r, own); }}
      .Run(scope.workspace());
  return all;
}

// c Q is (Q^T c^T)^T, and Q^T is the conjugate of Q^H.
template <typename T>
void Reflectors<T>::Apply(Side side, Form form, const Matrix<T>& c,
                          Workspace& workspace) const {
  const bool conjugates = side == Side::kRight;
  const bool is_adjoint = (form == Form::kAdjoint) != conjugates;
  const Matrix<T> target = conjugates ? c.Transposed() : c;
  const int64_t width = v_.width(), blocks = v_.panels();
  workspace.ForEach(
      CeilDiv(target.columns, width),
      ProductNanoseconds<T>(target.rows, target.columns, 2 * t_.rows),
      [&](int64_t item, Workspace& own) {
        const Matrix<T> part = v_.PartOf(target, item);
        Scope scope(own);
        const Matrix<T> dense = scope.RowMajor<T>(part.rows, part.columns);
        if (!scope.ok()) return;
        Copy(part, dense, own);
        for (int64_t i = 0; i < blocks; ++i) {
          const int64_t block = is_adjoint ? i : blocks - 1 - i;
          const Matrix<T> v = v_.Panel(block);
          const Matrix<T> t =
              is_adjoint ? TriangleOf(block).Adjoint() : TriangleOf(block);
          Reflect(conjugates ? v.Conjugated() : v,
                  conjugates ? t.Conjugated() : t, dense.From(block * width, 0),
                  v.rows, own);
        }
        Copy(dense, part, own);
      });
}

// A block leaves the identity's earlier columns alone.
template <typename T>
void Reflectors<T>::FormQ(const Matrix<T>& q, Workspace& workspace) const {
  const int64_t width = v_.width(), strips = CeilDiv(q.columns, width);
  workspace.ForEach(
      strips, ProductNanoseconds<T>(q.rows, q.columns, t_.rows + 8),
      [&](int64_t item, Workspace& own) {
        const int64_t strip = strips - 1 - item;
        const Matrix<T> part = v_.PartOf(q, strip);
        Scope scope(own);
        const Matrix<T> dense = scope.RowMajor<T>(part.rows, part.columns);
        if (!scope.ok()) return;
        SetToIdentity(dense, strip * width);
        int64_t filled = strip * width + part.columns;
        for (int64_t block = std::min(strip, v_.panels() - 1); block >= 0;
             --block, filled = q.rows) {
          Reflect(v_.Panel(block), TriangleOf(block),
                  dense.From(block * width, 0), filled - block * width, own);
        }
        Copy(dense, part, own);
      });
}

#define STRIDA_INSTANTIATE(T)                              \
  template T MakeReflector(T*, int64_t, const Workspace&); \
  template class Reflectors<T>;
STRIDA_FOR_EACH_NUMBER(STRIDA_INSTANTIATE)
#undef STRIDA_INSTANTIATE

}  // namespace strida::internal::linalg
