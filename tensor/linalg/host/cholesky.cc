#include "strida/tensor/linalg/host/cholesky.h"

#include <cmath>
#include <complex>
#include <cstdint>

#include "strida/tensor/linalg/host/elements.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/product.h"
#include "strida/tensor/linalg/host/strips.h"
#include "strida/tensor/linalg/host/triangular.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {
namespace {

// In place, a row at a time, for dense rows.
template <typename T>
bool FactorBlock(const Matrix<T>& u, Workspace& workspace) {
  const int64_t n = u.rows;
  for (int64_t i = 0; i < n; ++i) {
    // Whole vectors cost least. What they spoil is below the diagonal.
    const int64_t first = i - i % (64 / sizeof(T));
    Multiply(u.Block(0, i, i, 1).Adjoint(), u.Block(0, first, i, n - first),
             Use::kSubtract, u.Block(i, first, 1, n - first), workspace);
    const Real<T> pivot = std::real(u(i, i));
    if (pivot <= 0) return false;
    const T root = std::sqrt(pivot);
    Divide(&u(i, first), n - first, root, workspace);
    u(i, i) = root;
  }
  KeepUpperTriangle(u);
  return true;
}

}  // namespace

// Left-looking, a row of blocks at a time, so that each block is read from `a`,
// finished by one long product, and written to `u`.
template <typename T>
bool FactorCholesky(const Matrix<T>& a, const Matrix<T>& u,
                    Workspace& workspace) {
  const int64_t n = a.rows, width = StripWidth<T>(n, n);
  Scope scope(workspace);
  const Strips<T> strips(n, n, width, scope);
  if (!scope.ok()) return true;
  bool is_definite = true;
  const auto finish = [&](int64_t row, int64_t strip, Workspace& own) {
    const int64_t first = row * width, height = strips[row].columns;
    const Matrix<T> block = strips[strip].Rows(first, height);
    Copy(strips.PartOf(a, strip).Rows(first, height), block, own);
    Multiply(strips[row].Rows(0, first).Adjoint(), strips[strip].Rows(0, first),
             Use::kSubtract, block, own);
    if (row == strip) {
      is_definite = FactorBlock(block, own);
    } else {
      SolveTriangular(strips[row].Rows(first, height).Adjoint(),
                      Triangle::kLower, Diagonal::kStored, block, own);
    }
    Copy(block, strips.PartOf(u, strip).Rows(first, height), own);
  };
  finish(0, 0, workspace);
  for (int64_t row = 0; is_definite && row + 1 < strips.count(); ++row) {
    const int64_t next = (row + 1) * width;
    workspace.ForEach(
        row + 1, strips.count() + 1,
        ProductNanoseconds<T>(width, n - next, next + 4 * width),
        [&](int64_t strip, Workspace& own) {
          if (strip < strips.count()) {
            finish(row, strip, own);
            if (strip == row + 1) finish(strip, strip, own);
          } else if (u.has_dense_rows()) {
            SetToZero(u.Block(next, 0, strips[row + 1].columns, next));
          } else {
            SetToZero(strips.PartOf(u, row).From(next, 0));
          }
        });
  }
  return is_definite;
}

#define STRIDA_INSTANTIATE(T) \
  template bool FactorCholesky(const Matrix<T>&, const Matrix<T>&, Workspace&);
STRIDA_FOR_EACH_NUMBER(STRIDA_INSTANTIATE)
#undef STRIDA_INSTANTIATE

}  // namespace strida::internal::linalg
