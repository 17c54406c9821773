#include "strida/tensor/linalg/host/elements.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <type_traits>

#include "strida/tensor/linalg/host/loops.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {
namespace {

constexpr int64_t kSharedCopyBytes = 256 << 10;

template <typename T>
bool IsBestByRows(const Matrix<T>& x) {
  return x.rows == 1 ||
         (x.columns > 1 && std::abs(x.column_stride) <= std::abs(x.row_stride));
}

// For a `to` that is best by rows.
template <typename T>
void CopyBits(const Matrix<T>& from, const Matrix<T>& to,
              const Workspace& workspace) {
  if (to.has_dense_rows() && from.has_dense_rows()) {
    using R = Real<T>;
    return workspace.loops<R>().copy(
        reinterpret_cast<const R*>(from.data), from.row_stride * kParts<T>,
        reinterpret_cast<R*>(to.data), to.row_stride * kParts<T>, to.rows,
        to.columns * kParts<T>);
  }
  if constexpr (sizeof(T) <= sizeof(double)) {
    using Word = std::conditional_t<sizeof(T) == sizeof(float), float, double>;
    if (to.has_dense_rows() && from.row_stride == 1 && to.rows > 2 &&
        to.columns > 2) {
      return workspace.loops<Word>().transpose(
          reinterpret_cast<const Word*>(from.data), from.column_stride,
          reinterpret_cast<Word*>(to.data), to.row_stride, to.columns, to.rows);
    }
  }
  constexpr int64_t kBand = 32;
  const int64_t in_step = from.column_stride, out_step = to.column_stride;
  for (int64_t band = 0; band < to.columns; band += kBand) {
    const int64_t count = std::min(kBand, to.columns - band);
    for (int64_t i = 0; i < to.rows; ++i) {
      const T* in = &from(i, band);
      T* out = &to(i, band);
      for (int64_t j = 0; j < count; ++j) {
        std::memcpy(out + j * out_step, in + j * in_step, sizeof(T));
      }
    }
  }
}

// Sums in blocks, so that the error grows slowly with the count.
template <typename R>
double SumOfSquares(const R* x, int64_t count, const Loops<R>& loops) {
  constexpr int64_t kBlock = 2048;
  double total = 0;
  for (int64_t first = 0; first < count; first += kBlock) {
    R sum = 0;
    loops.dot({1, 1, std::min(kBlock, count - first), x + first, 0, 1,
               x + first, 1, 0, &sum, 0, 0, 1, false, false, false, false});
    total += sum;
  }
  return total;
}

template <typename R>
R RealNorm(const R* x, int64_t count, const Workspace& workspace) {
  using Limits = std::numeric_limits<R>;
  const double sum = SumOfSquares(x, count, workspace.loops<R>());
  // Above this, the squares that underflowed do not count.
  constexpr R kLeast = Limits::min() / Limits::epsilon() / Limits::epsilon();
  if (count == 0 || (sum >= kLeast && sum <= Limits::max())) {
    return static_cast<R>(std::sqrt(sum));
  }
  const double scale = std::abs(x[Largest(x, count, workspace)]);
  if (scale == 0 || !std::isfinite(scale)) return static_cast<R>(scale);
  double scaled = 0;
  for (int64_t i = 0; i < count; ++i) scaled += (x[i] / scale) * (x[i] / scale);
  return static_cast<R>(scale * std::sqrt(scaled));
}

}  // namespace

template <typename T>
void Copy(const Matrix<T>& from, const Matrix<T>& to, Workspace& workspace) {
  if (to.empty()) return;
  if (!IsBestByRows(to)) {
    return Copy(from.Transposed(), to.Transposed(), workspace);
  }
  const auto copy = [&](const Matrix<T>& source, const Matrix<T>& target) {
    CopyBits(source, target, workspace);
    for (int64_t i = 0; kIsComplex<T> && from.conjugated && i < target.rows;
         ++i) {
      for (int64_t j = 0; j < target.columns; ++j) {
        target(i, j) = Conjugate(target(i, j));
      }
    }
  };
  const int64_t row_bytes = to.columns * sizeof(T);
  if (to.rows * row_bytes <= kSharedCopyBytes || workspace.threads() == 1) {
    return copy(from, to);
  }
  const int64_t step = RoundUp(CeilDiv(kSharedCopyBytes / 2, row_bytes), 16);
  workspace.ForEach(
      CeilDiv(to.rows, step), 0.05 * static_cast<double>(to.rows * row_bytes),
      [&](int64_t item, Workspace& /*own*/) {
        const int64_t count = std::min(step, to.rows - item * step);
        copy(from.Rows(item * step, count), to.Rows(item * step, count));
      });
}

template <typename T>
void SetToZero(const Matrix<T>& x) {
  if (x.empty()) return;
  if (!IsBestByRows(x)) return SetToZero(x.Transposed());
  if (x.has_dense_rows() && x.row_stride == x.columns) {
    std::fill_n(x.data, x.rows * x.columns, T());
    return;
  }
  for (int64_t i = 0; i < x.rows; ++i) {
    if (x.has_dense_rows()) {
      std::fill_n(&x(i, 0), x.columns, T());
    } else {
      for (int64_t j = 0; j < x.columns; ++j) x(i, j) = T();
    }
  }
}

template <typename T>
void KeepUpperTriangle(const Matrix<T>& x) {
  const int64_t k = std::min(x.rows, x.columns);
  const bool by_rows = IsBestByRows(x);
  for (int64_t i = 1; i < k; ++i) {
    SetToZero(by_rows ? x.Block(i, 0, 1, i) : x.Block(i, i - 1, k - i, 1));
  }
  SetToZero(x.From(k, 0));
}

template <typename T>
void SetToIdentity(const Matrix<T>& x, int64_t first_column) {
  SetToZero(x);
  for (int64_t j = 0; j < std::min(x.columns, x.rows - first_column); ++j) {
    x(first_column + j, j) = 1;
  }
}

template <typename T>
Real<T> Norm(const T* x, int64_t count, const Workspace& workspace) {
  return RealNorm(reinterpret_cast<const Real<T>*>(x), count * kParts<T>,
                  workspace);
}

#define STRIDA_INSTANTIATE(T)                                         \
  template void Copy(const Matrix<T>&, const Matrix<T>&, Workspace&); \
  template void SetToZero(const Matrix<T>&);                          \
  template void KeepUpperTriangle(const Matrix<T>&);                  \
  template void SetToIdentity(const Matrix<T>&, int64_t);             \
  template Real<T> Norm(const T*, int64_t, const Workspace&);
STRIDA_FOR_EACH_NUMBER(STRIDA_INSTANTIATE)
#undef STRIDA_INSTANTIATE

}  // namespace strida::internal::linalg
