#include "strida/tensor/linalg/spectral/scaling.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <optional>

#include "strida/tensor/linalg/host/elements.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {
namespace {

// Calls `visit` on runs of adjacent real numbers that make up `x`.
template <typename T, typename Visit>
void ForEachRun(Matrix<T> x, const Visit& visit) {
  if (x.empty()) return;
  if (x.columns == 1 || (x.rows > 1 && x.row_stride == 1)) x = x.Transposed();
  const int64_t run = x.has_dense_rows() ? x.columns : 1;
  if (x.has_dense_rows() && x.row_stride == x.columns) {
    return visit(reinterpret_cast<Real<T>*>(x.data), x.rows * run * kParts<T>);
  }
  for (int64_t i = 0; i < x.rows; ++i) {
    for (int64_t j = 0; j < x.columns; j += run) {
      visit(reinterpret_cast<Real<T>*>(&x(i, j)), run * kParts<T>);
    }
  }
}

}  // namespace

template <typename T>
std::optional<int> PeakExponent(const Matrix<T>& x,
                                const Workspace& workspace) {
  using R = Real<T>;
  R peak = 0;
  bool is_finite = true;
  const auto see = [&](R value) {
    is_finite &= std::isfinite(value);
    peak = std::max(peak, std::abs(value));
  };
  ForEachRun(x, [&](const R* run, int64_t count) {
    if (count > 16) return see(run[Largest(run, count, workspace)]);
    std::for_each(run, run + count, see);
  });
  if (!is_finite) return std::nullopt;
  return peak == 0 ? 0 : std::ilogb(peak);
}

template <typename T>
void Scale(const Matrix<T>& x, int exponent) {
  using R = Real<T>;
  constexpr int kMost = std::numeric_limits<R>::max_exponent - 2;
  while (exponent != 0) {
    // The remainder goes first, so that only the last step can round.
    const int step = std::abs(exponent) <= kMost || exponent % kMost == 0
                         ? std::clamp(exponent, -kMost, kMost)
                         : exponent % kMost;
    const R factor = std::ldexp(R{1}, step);
    ForEachRun(x, [&](R* run, int64_t count) {
      for (int64_t i = 0; i < count; ++i) run[i] *= factor;
    });
    exponent -= step;
  }
}

template <typename T>
std::optional<Scaled<T>> Moderate(const Matrix<T>& x, Scope& scope) {
  const std::optional<int> exponent = PeakExponent(x, scope.workspace());
  if (!exponent) return std::nullopt;
  if (IsModerate(*exponent)) return Scaled<T>{x, 0};
  const Matrix<T> copy = scope.RowMajor<T>(x.rows, x.columns);
  if (!scope.ok()) return std::nullopt;
  Copy(x, copy, scope.workspace());
  Scale(copy, -*exponent);
  return Scaled<T>{copy, *exponent};
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define STRIDA_INSTANTIATE(T)                                 \
  template std::optional<int> PeakExponent(const Matrix<T>&,  \
                                           const Workspace&); \
  template void Scale(const Matrix<T>&, int);                 \
  template std::optional<Scaled<T>> Moderate(const Matrix<T>&, Scope&);
// NOLINTEND(bugprone-macro-parentheses)
STRIDA_FOR_EACH_NUMBER(STRIDA_INSTANTIATE)
#undef STRIDA_INSTANTIATE

}  // namespace strida::internal::linalg
