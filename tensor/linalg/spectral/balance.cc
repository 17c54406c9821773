#include "strida/tensor/linalg/spectral/balance.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numeric>
#include <utility>

#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {
namespace {

constexpr int kMaxExponent = 200;
// Any balancing is valid, so this only bounds the time.
constexpr int kMaxSweeps = 200;

// Returns the range of `order` that is not isolated.
template <typename T>
std::pair<int64_t, int64_t> Isolate(const Matrix<T>& a, int64_t* order,
                                    int64_t* in_row, int64_t* in_column) {
  const int64_t n = a.rows;
  std::iota(order, order + n, 0);
  // How many elements off the diagonal are not zero, within that range.
  std::fill_n(in_row, n, 0);
  std::fill_n(in_column, n, 0);
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j < n; ++j) {
      const bool counts = i != j && a(i, j) != T(0);
      in_row[i] += counts;
      in_column[j] += counts;
    }
  }
  int64_t begin = 0, end = n;
  const auto find_empty = [&](const int64_t* counts) {
    int64_t place = end - 1;
    while (place >= begin && counts[order[place]] > 0) --place;
    return place;
  };
  for (int64_t place; (place = find_empty(in_row)) >= begin;) {
    std::swap(order[place], order[--end]);
    for (int64_t i = 0; i < n; ++i) in_row[i] -= a(i, order[end]) != T(0);
    for (int64_t j = 0; j < n; ++j) in_column[j] -= a(order[end], j) != T(0);
  }
  for (int64_t place; (place = find_empty(in_column)) >= begin; ++begin) {
    std::swap(order[place], order[begin]);
    for (int64_t j = 0; j < n; ++j) in_column[j] -= a(order[begin], j) != T(0);
  }
  return {begin, end};
}

// The lengths include the diagonal, which stops it from scaling a nearly
// triangular matrix at the cost of its eigenvectors (James and others, 2014).
template <typename T>
bool Equalize(const Matrix<T>& a, int64_t i, int64_t begin, int64_t end,
              int& exponent) {
  double row = 0, column = 0;
  for (int64_t j = begin; j < end; ++j) {
    row += std::norm(a(i, j));
    column += std::norm(a(j, i));
  }
  if (row == 0 || column == 0) return false;
  const int step =
      std::clamp((std::ilogb(row) - std::ilogb(column)) / 4,
                 -kMaxExponent - exponent, kMaxExponent - exponent);
  if (step == 0) return false;
  const double factor = std::ldexp(1.0, step), inverse = 1 / factor;
  for (int64_t j = 0; j < a.rows; ++j) {
    if (j == i) continue;
    a(i, j) *= inverse;
    a(j, i) *= factor;
  }
  exponent += step;
  return true;
}

}  // namespace

template <typename T>
Balancing Balance(const Matrix<T>& from, const Matrix<T>& to, Scope& scope) {
  const int64_t n = from.rows;
  const Balancing balancing = {scope.Array<int64_t>(n), scope.Array<int>(n)};
  auto* counts = scope.Array<int64_t>(2 * n);
  if (!scope.ok()) return balancing;
  const int64_t* order = balancing.order;
  const auto [begin, end] = Isolate(from, balancing.order, counts, counts + n);
  for (int64_t j = 0; j < n; ++j) {
    for (int64_t i = 0; i < n; ++i) to(i, j) = from(order[i], order[j]);
  }
  std::fill_n(balancing.exponents, n, 0);
  bool changed = true;
  for (int sweep = 0; changed && sweep < kMaxSweeps; ++sweep) {
    changed = false;
    for (int64_t i = begin; i < end; ++i) {
      changed |= Equalize(to, i, begin, end, balancing.exponents[i]);
    }
  }
  return balancing;
}

template Balancing Balance(const Matrix<double>&, const Matrix<double>&,
                           Scope&);
template Balancing Balance(const Matrix<std::complex<double>>&,
                           const Matrix<std::complex<double>>&, Scope&);

}  // namespace strida::internal::linalg
