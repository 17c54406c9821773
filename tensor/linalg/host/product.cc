#include "strida/tensor/linalg/host/product.h"

#include <algorithm>
#include <complex>
#include <cstdint>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/linalg/host/elements.h"
#include "strida/tensor/linalg/host/loops.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {
namespace {

// It is chosen for the whole product, so that no cut changes a sum's order.
struct Method {
  enum Kind : uint8_t {
    kDots,
    kInPlace,  // Loops::multiply, on the operands as they lie.
    kCopiesB,  // The same, on a copy of each block of b.
    kDevice,   // The device's own product, which packs b.
  };
  Kind kind;
  int64_t depth;  // The most of k in one pass.
};

constexpr int64_t kDepth = 128;
constexpr int64_t kBlockRowBytes = 2048;
constexpr int64_t kSmallElements = 1024;
constexpr double kSharedNanoseconds = 20'000;

// For a `c` with dense rows.
template <typename T>
Method Choose(const Matrix<T>& a, const Matrix<T>& b) {
  const int64_t m = a.rows, n = b.columns, k = a.columns;
  if (k > 1 && a.has_dense_rows() && b.has_dense_columns()) {
    const int64_t thinnest = k >= 64 ? 16 : 4;
    if (n == 1 || (!b.has_dense_rows() && std::min(m, n) <= thinnest)) {
      return {Method::kDots, 8192 / sizeof(T)};
    }
  }
  const bool is_large = m >= 96 && n * sizeof(T) >= 1024 && k >= 64;
  if (is_large && !kIsComplex<T>) return {Method::kDevice, k};
  if (is_large || !b.has_dense_rows()) return {Method::kCopiesB, kDepth};
  // With few rows to share them, long rows of `b` are read as a few streams.
  return {Method::kInPlace, m <= 2 && n * sizeof(T) > 1024 ? 16 : kDepth};
}

template <typename T>
ProductBlock<Real<T>> BlockOf(const Matrix<T>& a, const Matrix<T>& b, Use use,
                              const Matrix<T>& c, bool is_first_pass) {
  using R = Real<T>;
  return {c.rows,
          c.columns,
          a.columns,
          reinterpret_cast<const R*>(a.data),
          a.row_stride * kParts<T>,
          a.column_stride * kParts<T>,
          reinterpret_cast<const R*>(b.data),
          b.row_stride * kParts<T>,
          b.column_stride * kParts<T>,
          reinterpret_cast<R*>(c.data),
          c.row_stride * kParts<T>,
          c.column_stride * kParts<T>,
          static_cast<R>(use == Use::kSubtract ? -1 : 1),
          use != Use::kReplace || !is_first_pass,
          kIsComplex<T>,
          a.conjugated,
          b.conjugated};
}

template <typename T>
void MultiplyHere(Method method, const Matrix<T>& a, const Matrix<T>& b,
                  Use use, const Matrix<T>& c, Workspace& workspace) {
  const int64_t k = a.columns;
  if (method.kind == Method::kDevice) {
    return workspace.host().MultiplyHere(
        {kDTypeOf<T>,
         c.rows,
         c.columns,
         k,
         {a.data, a.row_stride, a.column_stride},
         {b.data, b.row_stride, b.column_stride},
         c.data,
         c.row_stride,
         use},
        workspace.product_scratch());
  }
  const Loops<Real<T>>& loops = workspace.loops<Real<T>>();
  const auto loop = method.kind == Method::kDots ? loops.dot : loops.multiply;
  const bool copies = method.kind == Method::kCopiesB;
  const int64_t width =
      copies || c.rows > 6 ? kBlockRowBytes / sizeof(T) : c.columns;
  Scope scope(workspace);
  Matrix<T> room;
  if (copies) {
    room = scope.RowMajor<T>(std::min(k, method.depth),
                             std::min(width, c.columns));
    if (!scope.ok()) return;
  }
  for (int64_t column = 0; column < c.columns; column += width) {
    const int64_t count = std::min(width, c.columns - column);
    for (int64_t first = 0; first < k; first += method.depth) {
      const int64_t depth = std::min(method.depth, k - first);
      Matrix<T> right = b.Block(first, column, depth, count);
      if (copies) {
        const Matrix<T> copy = room.Block(0, 0, depth, count);
        right.conjugated = false;
        Copy(right, copy, workspace);
        right = copy;
        right.conjugated = b.conjugated;
      }
      loop(BlockOf(a.Columns(first, depth), right, use,
                   c.Columns(column, count), first == 0));
    }
  }
}

template <typename T>
void Share(Method method, const Matrix<T>& a, const Matrix<T>& b, Use use,
           const Matrix<T>& c, Workspace& workspace) {
  const int64_t m = c.rows, n = c.columns, k = a.columns;
  // Reading an element costs as much as several multiply-adds.
  const double nanoseconds = ProductNanoseconds<T>(m + 6, n + 6, k);
  if (nanoseconds < kSharedNanoseconds || workspace.threads() == 1) {
    return MultiplyHere(method, a, b, use, c, workspace);
  }
  // Blocks as near to square as may be, two or so for each thread.
  constexpr int64_t kRowStep = 12, kColumnStep = 256 / sizeof(T);
  int64_t down = 1, across = 1;
  while (down * across < 2 * int64_t{workspace.threads()}) {
    ++(m * across >= n * down ? down : across);
  }
  const int64_t rows = RoundUp(CeilDiv(m, down), kRowStep);
  const int64_t columns = RoundUp(CeilDiv(n, across), kColumnStep);
  across = CeilDiv(n, columns);
  workspace.ForEach(
      CeilDiv(m, rows) * across, nanoseconds,
      [&](int64_t item, Workspace& own) {
        const int64_t row = item / across * rows;
        const int64_t column = item % across * columns;
        const Matrix<T> part = c.Block(row, column, std::min(rows, m - row),
                                       std::min(columns, n - column));
        MultiplyHere(method, a.Rows(row, part.rows),
                     b.Columns(column, part.columns), use, part, own);
      });
}

}  // namespace

template <typename T>
void Multiply(const Matrix<T>& a, const Matrix<T>& b, Use use,
              const Matrix<T>& c, Workspace& workspace) {
  const int64_t m = c.rows, n = c.columns, k = a.columns;
  if (c.empty() || k == 0) {
    if (use == Use::kReplace) SetToZero(c);
    return;
  }
  if (!c.has_dense_rows() ||
      (n == 1 && m > 1 && c.has_dense_columns() && a.has_dense_columns())) {
    return Multiply(b.Transposed(), a.Transposed(), use, c.Transposed(),
                    workspace);
  }
  const Method method = Choose(a, b);
  if (method.kind == Method::kInPlace && k <= method.depth &&
      m * n <= kSmallElements) {
    workspace.loops<Real<T>>().multiply(BlockOf(a, b, use, c, true));
  } else if (method.kind == Method::kDots && n < m) {
    Share(method, b.Transposed(), a.Transposed(), use, c.Transposed(),
          workspace);
  } else {
    Share(method, a, b, use, c, workspace);
  }
}

#define STRIDA_INSTANTIATE(T)                                     \
  template void Multiply(const Matrix<T>&, const Matrix<T>&, Use, \
                         const Matrix<T>&, Workspace&);
STRIDA_FOR_EACH_NUMBER(STRIDA_INSTANTIATE)
#undef STRIDA_INSTANTIATE

}  // namespace strida::internal::linalg
