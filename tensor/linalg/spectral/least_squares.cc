#include "strida/tensor/linalg/spectral/least_squares.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <optional>

#include "strida/tensor/linalg/host/elements.h"
#include "strida/tensor/linalg/host/householder.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/product.h"
#include "strida/tensor/linalg/host/triangular.h"
#include "strida/tensor/linalg/host/workspace.h"
#include "strida/tensor/linalg/spectral/decompositions.h"
#include "strida/tensor/linalg/spectral/outcome.h"
#include "strida/tensor/linalg/spectral/scaling.h"

namespace strida::internal::linalg {
namespace {

// Adds the squared length of each column of `x` to `sums`.
template <typename T>
void AddSquares(const Matrix<T>& x, double* sums) {
  for (int64_t i = 0; i < x.rows; ++i) {
    for (int64_t j = 0; j < x.columns; ++j) {
      const double real = std::real(x(i, j)), imag = std::imag(x(i, j));
      sums[j] += real * real + imag * imag;
    }
  }
}

// c = pinv(t) c, for the square `t` of that rank. What it cannot fit is added
// to `residuals`.
template <typename T>
Outcome SolveDeficient(const Matrix<T>& t, int64_t rank, const Matrix<T>& c,
                       double* residuals, Workspace& workspace) {
  const int64_t n = t.rows;
  Scope scope(workspace);
  const Matrix<T> u = scope.RowMajor<T>(n, n), vh = scope.RowMajor<T>(n, n);
  const auto values = scope.RowMajor<Real<T>>(1, n);
  const Matrix<T> along = scope.RowMajor<T>(n, c.columns);
  if (!scope.ok()) return Outcome::kDone;
  const Outcome outcome = DecomposeSingular(t, values, u, vh, workspace);
  if (outcome != Outcome::kDone || !scope.ok()) return outcome;
  Multiply(u.Adjoint(), c, Use::kReplace, along, workspace);
  AddSquares(along.From(rank, 0), residuals);
  for (int64_t i = 0; i < rank; ++i) {
    for (int64_t j = 0; j < c.columns; ++j) along(i, j) /= values(0, i);
  }
  Multiply(vh.Rows(0, rank).Adjoint(), along.Rows(0, rank), Use::kReplace, c,
           workspace);
  return Outcome::kDone;
}

}  // namespace

// QR, of `a` or of a wide one's adjoint, leaves a square triangle with the same
// singular values. Their vectors are needed only if it is singular.
template <typename T>
Outcome LeastSquares<T>::Solve(Workspace& workspace) {
  using R = Real<T>;
  const int64_t m = a.rows, n = a.columns, k = std::min(m, n);
  const bool is_wide = m < n;
  Scope scope(workspace);
  const Matrix<T> r = scope.RowMajor<T>(k, k);
  const Matrix<T> c = scope.RowMajor<T>(std::max(m, n), b.columns);
  auto* squares = scope.Array<double>(b.columns);
  auto* exponents = scope.Array<int>(b.columns);  // Each is its own problem.
  if (!scope.ok()) return Outcome::kDone;
  const std::optional<Scaled<T>> scaled = Moderate(a, scope);
  if (!scaled || !scope.ok()) return Outcome::kNotFinite;
  const auto q = Reflectors<T>::FactorQr(
      is_wide ? scaled->matrix.Adjoint() : scaled->matrix, r, scope);
  if (!scope.ok()) return Outcome::kDone;
  const Matrix<T> t = is_wide ? r.Adjoint() : r;
  Outcome outcome = DecomposeSingular<T>(t, values, {}, {}, workspace);
  if (outcome != Outcome::kDone || !scope.ok()) return outcome;
  const R cutoff = std::max(tolerance, R{0}) * values(0, 0);
  for (rank = 0; rank < k && values(0, rank) > cutoff;) ++rank;

  Copy(b, c.Rows(0, m), workspace);
  SetToZero(c.From(m, 0));
  for (int64_t j = 0; j < b.columns; ++j) {
    const int peak = PeakExponent(c.Columns(j, 1), workspace).value_or(0);
    exponents[j] = IsModerate(peak) ? 0 : peak;
    Scale(c.Columns(j, 1), -exponents[j]);
  }
  if (!is_wide) q.Apply(Side::kLeft, Form::kAdjoint, c, workspace);
  std::fill_n(squares, b.columns, 0.0);
  AddSquares(c.From(k, 0), squares);
  bool is_regular = rank == k;
  for (int64_t i = 0; i < k; ++i) is_regular &= r(i, i) != T(0);
  if (is_regular) {
    SolveTriangular(t, is_wide ? Triangle::kLower : Triangle::kUpper,
                    Diagonal::kStored, c.Rows(0, k), workspace);
  } else {
    outcome = SolveDeficient(t, rank, c.Rows(0, k), squares, workspace);
  }
  if (is_wide) q.Apply(Side::kLeft, Form::kPlain, c, workspace);

  for (int64_t j = 0; j < b.columns; ++j) {
    Scale(c.Block(0, j, n, 1), exponents[j] - scaled->exponent);
    residuals(0, j) = static_cast<R>(std::ldexp(squares[j], 2 * exponents[j]));
  }
  Copy(c.Rows(0, n), x, workspace);
  Scale(values, scaled->exponent);
  return outcome;
}

template struct LeastSquares<float>;
template struct LeastSquares<double>;
template struct LeastSquares<std::complex<float>>;
template struct LeastSquares<std::complex<double>>;

}  // namespace strida::internal::linalg
