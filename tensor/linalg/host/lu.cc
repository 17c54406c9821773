#include "strida/tensor/linalg/host/lu.h"

#include <algorithm>
#include <complex>
#include <cstdint>
#include <numeric>
#include <utility>

#include "strida/tensor/linalg/host/elements.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/product.h"
#include "strida/tensor/linalg/host/strips.h"
#include "strida/tensor/linalg/host/triangular.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {
namespace {

constexpr int64_t kLeafColumns = 8;

// Eliminates `count` columns of the column-major `panel` from `first` on, which
// the earlier ones have updated. Rows are exchanged across the whole panel.
template <typename T>
void FactorPanel(const Matrix<T>& panel, int64_t first, int64_t count,
                 int64_t* swaps, Workspace& workspace) {
  const int64_t m = panel.rows;
  if (count > kLeafColumns) {
    const int64_t half = RoundUp(count / 2, kLeafColumns);
    const int64_t middle = first + half, rest = count - half;
    FactorPanel(panel, first, half, swaps, workspace);
    const Matrix<T> u = panel.Block(first, middle, half, rest);
    SolveTriangular(panel.Block(first, first, half, half), Triangle::kLower,
                    Diagonal::kUnit, u, workspace);
    Multiply(panel.Block(middle, first, m - middle, half), u, Use::kSubtract,
             panel.Block(middle, middle, m - middle, rest), workspace);
    return FactorPanel(panel, middle, rest, swaps, workspace);
  }
  for (int64_t j = first; j < first + count; ++j) {
    T* column = &panel(0, j);
    for (int64_t i = first + 1; i < j; ++i) {
      T sum = 0;
      for (int64_t p = first; p < i; ++p) sum += panel(i, p) * column[p];
      column[i] -= sum;
    }
    Multiply(panel.Block(first, j, j - first, 1).Transposed(),
             panel.Block(j, first, m - j, j - first).Transposed(),
             Use::kSubtract, Matrix<T>::Row(column + j, m - j), workspace);
    const int64_t pivot = j + Largest(column + j, m - j, workspace);
    swaps[j] = pivot;
    for (int64_t i = 0; pivot != j && i < panel.columns; ++i) {
      std::swap(panel(j, i), panel(pivot, i));
    }
    if (column[j] != T()) {
      Divide(column + j + 1, m - j - 1, column[j], workspace);
    }
  }
}

}  // namespace

template <typename T>
Elimination<T>::Elimination(const Matrix<T>& a, const Matrix<T>& b,
                            Scope& scope)
    : Elimination(a, b, /*inverts=*/false, scope) {}

template <typename T>
Elimination<T> Elimination<T>::WithIdentity(const Matrix<T>& a, Scope& scope) {
  return Elimination(a, {}, /*inverts=*/true, scope);
}

// The identity's columns are taken in the order of the pivots' rows. Each strip
// of them is then untouched until the panel of its number.
template <typename T>
Elimination<T>::Elimination(const Matrix<T>& a, const Matrix<T>& b,
                            bool inverts, Scope& scope)
    : factors_(a.rows, a.columns,
               StripWidth<T>(a.rows, std::min(a.rows, a.columns)), scope),
      right_(a.rows, inverts ? a.rows : b.columns, factors_.width(), scope),
      swaps_(scope.Array<int64_t>(std::min(a.rows, a.columns))),
      inverts_(inverts) {
  const int64_t own_strips = factors_.count(), width = factors_.width();
  Sweep{own_strips + right_.count(),
        factors_.panels(),
        ProductNanoseconds<T>(a.rows, width, std::min(a.rows, width) + 16),
        [&](int64_t strip, Workspace& own) {
          const int64_t other = strip - own_strips;
          if (other < 0) {
            Copy(factors_.PartOf(a, strip), factors_[strip], own);
          } else if (!inverts) {
            Copy(right_.PartOf(b, other), right_[other], own);
          }
        },
        [&](int64_t panel, int64_t strip, Workspace& own) {
          const int64_t other = strip - own_strips;
          if (inverts && other > panel) return;
          const Matrix<T> c = other < 0 ? factors_[strip] : right_[other];
          if (inverts && other == panel) {
            SetToIdentity(c, panel * width);
          } else {
            SwapRows(panel, c, own);
          }
          Eliminate(panel, c, own);
        },
        [&](int64_t strip, Workspace& own) { FactorStrip(strip, own); }}
      .Run(scope.workspace());
}

template <typename T>
void Elimination<T>::FactorStrip(int64_t strip, Workspace& workspace) const {
  const int64_t first = strip * factors_.width();
  const Matrix<T> panel = factors_.Panel(strip);
  Scope scope(workspace);
  const Matrix<T> columns = scope.ColumnMajor<T>(panel.rows, panel.columns);
  if (!scope.ok()) return;
  Copy(panel, columns, workspace);
  FactorPanel(columns, 0, panel.columns, swaps_ + first, workspace);
  Copy(columns, panel, workspace);
  for (int64_t j = 0; j < panel.columns; ++j) swaps_[first + j] += first;
  // In a wide matrix, the last panel may end before its strip does.
  const Matrix<T> beyond = factors_[strip].From(0, panel.columns);
  if (beyond.empty()) return;
  SwapRows(strip, beyond, workspace);
  Eliminate(strip, beyond, workspace);
}

template <typename T>
void Elimination<T>::SwapRows(int64_t panel, const Matrix<T>& c,
                              const Workspace& workspace) const {
  const int64_t first = panel * factors_.width();
  const int64_t end = first + factors_.Panel(panel).columns;
  workspace.loops<Real<T>>().swap_rows(
      reinterpret_cast<Real<T>*>(c.data), c.row_stride * kParts<T>,
      c.columns * kParts<T>, swaps_, first, end);
}

template <typename T>
void Elimination<T>::Eliminate(int64_t panel, const Matrix<T>& c,
                               Workspace& workspace) const {
  const Matrix<T> l = factors_.Panel(panel);
  const int64_t first = panel * factors_.width(), n = l.columns;
  SolveTriangular(l.Rows(0, n), Triangle::kLower, Diagonal::kUnit,
                  c.Rows(first, n), workspace);
  Multiply(l.From(n, 0), c.Rows(first, n), Use::kSubtract, c.From(first + n, 0),
           workspace);
}

template <typename T>
bool Elimination<T>::IsSingular() const {
  for (int64_t panel = 0; panel < factors_.panels(); ++panel) {
    const Matrix<T> u = factors_.Panel(panel);
    for (int64_t i = 0; i < u.columns; ++i) {
      if (u(i, i) == T()) return true;
    }
  }
  return false;
}

template <typename T>
void Elimination<T>::WriteSolution(const Matrix<T>& x,
                                   Workspace& workspace) const {
  workspace.ForEach(
      right_.count(), ProductNanoseconds<T>(x.rows, x.columns, x.rows / 2 + 32),
      [&](int64_t strip, Workspace& own) {
        const Matrix<T> y = right_[strip];
        for (int64_t panel = factors_.panels() - 1; panel >= 0; --panel) {
          const Matrix<T> u = factors_[panel];
          const int64_t first = panel * factors_.width(), n = u.columns;
          SolveTriangular(u.Rows(first, n), Triangle::kUpper, Diagonal::kStored,
                          y.Rows(first, n), own);
          Multiply(u.Rows(0, first), y.Rows(first, n), Use::kSubtract,
                   y.Rows(0, first), own);
        }
        if (!inverts_) Copy(y, right_.PartOf(x, strip), own);
      });
  if (inverts_) WriteInverse(x, workspace);
}

template <typename T>
void Elimination<T>::WriteInverse(const Matrix<T>& x,
                                  Workspace& workspace) const {
  const int64_t n = x.rows, width = right_.width();
  Scope scope(workspace);
  auto* places = scope.Array<int64_t>(n);
  if (!scope.ok()) return;
  std::iota(places, places + n, 0);
  for (int64_t i = 0; i < n; ++i) std::swap(places[i], places[swaps_[i]]);
  constexpr int64_t kRows = 8;
  workspace.ForEach(CeilDiv(n, kRows), static_cast<double>(n * n) / 2,
                    [&](int64_t item, Workspace& /*own*/) {
                      const int64_t end = std::min(n, (item + 1) * kRows);
                      for (int64_t strip = 0; strip < right_.count(); ++strip) {
                        const Matrix<T> y = right_[strip];
                        const int64_t* to = places + strip * width;
                        for (int64_t i = item * kRows; i < end; ++i) {
                          for (int64_t j = 0; j < y.columns; ++j)
                            x(i, to[j]) = y(i, j);
                        }
                      }
                    });
}

template <typename T>
void Elimination<T>::WriteFactors(const Matrix<T>& l, const Matrix<T>& u,
                                  const Matrix<int32_t>& permutation,
                                  Workspace& workspace) const {
  const int64_t k = l.columns;
  for (int32_t i = 0; i < l.rows; ++i) permutation(0, i) = i;
  for (int64_t i = 0; i < k; ++i) {
    std::swap(permutation(0, i), permutation(0, swaps_[i]));
  }
  workspace.ForEach(
      factors_.count(), static_cast<double>(l.rows * u.columns),
      [&](int64_t strip, Workspace& own) {
        const Matrix<T> both = factors_[strip];
        const int64_t first = strip * factors_.width();
        for (int64_t panel = strip + 1; panel < factors_.panels(); ++panel) {
          SwapRows(panel, both, own);
        }
        const Matrix<T> upper = factors_.PartOf(u, strip);
        const int64_t height = std::min(k, first + both.columns);
        Copy(both.Rows(0, height), upper.Rows(0, height), own);
        if (first >= k) return;
        KeepUpperTriangle(upper.From(first, 0));
        const Matrix<T> panel = factors_.Panel(strip);
        const Matrix<T> lower = factors_.PartOf(l, strip);
        KeepUpperTriangle(panel.Rows(0, panel.columns).Transposed());
        for (int64_t j = 0; j < panel.columns; ++j) panel(j, j) = 1;
        SetToZero(lower.Rows(0, first));
        Copy(panel, lower.From(first, 0), own);
      });
}

#define STRIDA_INSTANTIATE(T) template class Elimination<T>;
STRIDA_FOR_EACH_NUMBER(STRIDA_INSTANTIATE)
#undef STRIDA_INSTANTIATE

}  // namespace strida::internal::linalg
