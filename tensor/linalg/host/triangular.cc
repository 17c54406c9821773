#include "strida/tensor/linalg/host/triangular.h"

#include <algorithm>
#include <complex>
#include <cstdint>

#include "strida/tensor/linalg/host/elements.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/product.h"
#include "strida/tensor/linalg/host/strips.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {
namespace {

constexpr int64_t kLeafRows = 16;

// For dense rows of `b`.
template <typename T>
void SolveByHalves(const Matrix<T>& t, Triangle triangle, Diagonal diagonal,
                   const Matrix<T>& b, Workspace& workspace) {
  const int64_t n = t.rows;
  const bool is_lower = triangle == Triangle::kLower;
  if (n <= kLeafRows) {
    // From its last element backwards, an upper triangle is a lower one.
    using R = Real<T>;
    const int64_t start = is_lower ? 0 : n - 1;
    const int64_t step = is_lower ? kParts<T> : -kParts<T>;
    return workspace.loops<R>().substitute(
        {n, b.columns, reinterpret_cast<const R*>(&t(start, start)),
         t.row_stride * step, t.column_stride * step,
         reinterpret_cast<R*>(&b(start, 0)), b.row_stride * step,
         diagonal == Diagonal::kUnit, kIsComplex<T>, t.conjugated});
  }
  struct Span {
    int64_t first, count;
  };
  const int64_t half = RoundUp(n / 2, kLeafRows);
  const Span top = {0, half}, bottom = {half, n - half};
  const auto solve = [&](Span span) {
    SolveByHalves(t.Block(span.first, span.first, span.count, span.count),
                  triangle, diagonal, b.Rows(span.first, span.count),
                  workspace);
  };
  const Span early = is_lower ? top : bottom, late = is_lower ? bottom : top;
  solve(early);
  Multiply(t.Block(late.first, early.first, late.count, early.count),
           b.Rows(early.first, early.count), Use::kSubtract,
           b.Rows(late.first, late.count), workspace);
  solve(late);
}

}  // namespace

template <typename T>
void SolveTriangular(const Matrix<T>& t, Triangle triangle, Diagonal diagonal,
                     const Matrix<T>& b, Workspace& workspace) {
  if (b.empty()) return;
  const int64_t width = StripWidth<T>(b.rows, 4 * std::min(b.rows, b.columns));
  // A strip is solved where it lies.
  if (b.has_dense_rows() &&
      b.row_stride <= Scope::Pitch(b.columns, sizeof(T)) &&
      b.columns <= StripWidth<T>(b.rows, INT32_MAX)) {
    return SolveByHalves(t, triangle, diagonal, b, workspace);
  }
  workspace.ForEach(
      CeilDiv(b.columns, width),
      ProductNanoseconds<T>(b.rows, b.columns, b.rows / 2 + 32),
      [&](int64_t item, Workspace& own) {
        const Matrix<T> part =
            b.Columns(item * width, std::min(width, b.columns - item * width));
        Scope scope(own);
        const Matrix<T> dense = scope.RowMajor<T>(part.rows, part.columns);
        if (!scope.ok()) return;
        Copy(part, dense, own);
        SolveByHalves(t, triangle, diagonal, dense, own);
        Copy(dense, part, own);
      });
}

#define STRIDA_INSTANTIATE(T)                                         \
  template void SolveTriangular(const Matrix<T>&, Triangle, Diagonal, \
                                const Matrix<T>&, Workspace&);
STRIDA_FOR_EACH_NUMBER(STRIDA_INSTANTIATE)
#undef STRIDA_INSTANTIATE

}  // namespace strida::internal::linalg
