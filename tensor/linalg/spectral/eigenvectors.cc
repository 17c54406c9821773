#include "strida/tensor/linalg/spectral/eigenvectors.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>

#include "strida/tensor/linalg/host/elements.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/product.h"
#include "strida/tensor/linalg/host/workspace.h"
#include "strida/tensor/linalg/spectral/schur.h"

namespace strida::internal::linalg {
namespace {

using Complex = std::complex<double>;

constexpr int64_t kVectorsPerItem = 32, kBlockRows = 16;
// With these, no element can overflow before it is seen to be too large.
constexpr double kLeastPivot = 0x1p-500, kLargestElement = 0x1p300;

double Size(Complex x) { return std::abs(x.real()) + std::abs(x.imag()); }

// The unitary [[a, -conj(b)], [b, conj(a)]] that makes a pair's block
// triangular. Its first column is an eigenvector of that block.
struct PairBasis {
  template <typename T>
  PairBasis(const Matrix<T>& t, int64_t i, Complex value)
      : a(value - t(i + 1, i + 1)), b(t(i + 1, i)) {
    const double length = std::hypot(std::abs(a), std::abs(b));
    a /= length;
    b /= length;
  }

  Complex a, b;
};

// Makes `triangle` the complex Schur form of `t`.
template <typename T>
void Triangulate(const Matrix<T>& t, const Complex* values,
                 const Matrix<Complex>& triangle) {
  const int64_t n = t.rows;
  for (int64_t j = 0; j < n; ++j) {
    std::copy_n(&t(0, j), std::min(n, j + 2), &triangle(0, j));
  }
  for (int64_t k = 0; k < n; ++k) {
    if (!StartsPair(t, k)) continue;
    const auto [a, b] = PairBasis(t, k, values[k]);
    for (int64_t j = k; j < n; ++j) {
      const Complex x = triangle(k, j), y = triangle(k + 1, j);
      triangle(k, j) = std::conj(a) * x + std::conj(b) * y;
      triangle(k + 1, j) = a * y - b * x;
    }
    for (int64_t i = 0; i <= k; ++i) {
      const Complex x = triangle(i, k), y = triangle(i, k + 1);
      triangle(i, k) = x * a + y * b;
      triangle(i, k + 1) = y * std::conj(a) - x * std::conj(b);
    }
  }
}

// Finds rows `begin` to `end` of eigenvector k, given their right-hand sides. A
// pivot that a repeated eigenvalue makes zero is perturbed.
void Substitute(const Matrix<Complex>& triangle, const Complex* values,
                int64_t k, int64_t begin, int64_t end, Complex* x) {
  const double least = std::max(
      std::numeric_limits<double>::epsilon() * Size(values[k]), kLeastPivot);
  for (int64_t i = std::min(end - 1, k); i >= begin; --i) {
    const Complex pivot = values[i] - values[k];
    x[i] = i == k ? 1 : x[i] / (Size(pivot) < least ? least : pivot);
    if (Size(x[i]) > kLargestElement) {
      const double factor = 1 / Size(x[i]);
      for (int64_t row = 0; row <= k; ++row) x[row] *= factor;
    }
    const Complex found = x[i];
    const Complex* column = &triangle(0, i);
    for (int64_t row = begin; row < i; ++row) x[row] -= found * column[row];
  }
}

// Takes the columns of `x`, for the eigenvalues `which`, to t's own basis.
void StoreReal(const Matrix<double>& t, const Complex* values,
               const int64_t* which, const Matrix<Complex>& x,
               const Matrix<double>& to) {
  for (int64_t i = 0; i < x.rows; ++i) {
    if (!StartsPair(t, i)) continue;
    const auto [a, b] = PairBasis(t, i, values[i]);
    for (int64_t j = 0; j < x.columns; ++j) {
      const Complex p = x(i, j), q = x(i + 1, j);
      x(i, j) = a * p - std::conj(b) * q;
      x(i + 1, j) = b * p + std::conj(a) * q;
    }
  }
  for (int64_t j = 0; j < x.columns; ++j) {
    const int64_t column = which[j] - which[0];
    const bool is_pair = StartsPair(t, which[j]);
    // Either part is a real eigenvalue's vector, but one may be mere rounding.
    double balance = 0;
    for (int64_t i = 0; !is_pair && i < x.rows; ++i) {
      balance += std::abs(x(i, j).real()) - std::abs(x(i, j).imag());
    }
    for (int64_t i = 0; i < x.rows; ++i) {
      to(i, column) = balance >= 0 ? x(i, j).real() : x(i, j).imag();
      if (is_pair) to(i, column + 1) = x(i, j).imag();
    }
  }
}

}  // namespace

template <typename T>
void FindEigenvectors(const Matrix<T>& t, const Complex* values,
                      const Matrix<T>& z, const Matrix<T>& vectors,
                      Workspace& workspace) {
  const int64_t n = t.rows;
  Scope scope(workspace);
  auto* starts = scope.Array<int64_t>(n + 1);
  Matrix<Complex> triangle;
  if constexpr (kIsComplex<T>) {
    triangle = t;
  } else {
    triangle = scope.ColumnMajor<Complex>(n, n);
    if (scope.ok()) Triangulate(t, values, triangle);
  }
  if (!scope.ok()) return;
  int64_t count = 0;
  for (int64_t i = 0; i < n; i += StartsPair(t, i) ? 2 : 1) starts[count++] = i;
  starts[count] = n;

  const int64_t items = CeilDiv(count, kVectorsPerItem);
  workspace.ForEach(
      items, ProductNanoseconds<Complex>(n, n, n),
      [&](int64_t item, Workspace& own) {
        const int64_t first = (items - 1 - item) * kVectorsPerItem;
        const int64_t* which = starts + first;
        const int64_t width = std::min(kVectorsPerItem, count - first);
        const int64_t height = which[width];
        Scope inner(own);
        const Matrix<Complex> x = inner.ColumnMajor<Complex>(height, width);
        Matrix<T> y = inner.ColumnMajor<T>(height, height - which[0]);
        if (!inner.ok()) return;
        SetToZero(x);
        for (int64_t end = height; end > 0;) {
          const int64_t begin = (end - 1) / kBlockRows * kBlockRows;
          for (int64_t j = 0; j < width; ++j) {
            Substitute(triangle, values, which[j], begin, end, &x(0, j));
          }
          Multiply(triangle.Block(0, begin, begin, end - begin),
                   x.Rows(begin, end - begin), Use::kSubtract, x.Rows(0, begin),
                   own);
          end = begin;
        }
        if constexpr (kIsComplex<T>) {
          y = x;
        } else {
          StoreReal(t, values, which, x, y);
        }
        Multiply(z.Columns(0, height), y, Use::kReplace,
                 vectors.Columns(which[0], y.columns), own);
      });
}

template void FindEigenvectors(const Matrix<double>&, const Complex*,
                               const Matrix<double>&, const Matrix<double>&,
                               Workspace&);
template void FindEigenvectors(const Matrix<Complex>&, const Complex*,
                               const Matrix<Complex>&, const Matrix<Complex>&,
                               Workspace&);

}  // namespace strida::internal::linalg
