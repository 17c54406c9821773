#ifndef STRIDA_TENSOR_LINALG_SPECTRAL_ROW_PASS_H_
#define STRIDA_TENSOR_LINALG_SPECTRAL_ROW_PASS_H_

// The one pass over a matrix that each step of a two-sided reduction needs. It
// multiplies by a vector on either side, and may update the matrix on the way.

#include <cstdint>

#include "strida/tensor/linalg/host/matrix.h"

namespace strida::internal::linalg {

// A pass touches whole groups of rows, and whole blocks of columns. Matrices
// and vectors are padded to suit, with finite numbers.
inline constexpr int64_t kPassRows = 4;
template <typename T>
inline constexpr int64_t kPassColumns = 64 / sizeof(Real<T>);

// For each row i, in this order:
//   a[i, j]    -= p[0][i] * q[0][j] + p[1][i] * q[1][j], unless those are null
//   dots[i]     = the sum of a[i, j] * v[j]
//   weights[i] -= feedback * dots[i]
//   sums[j]    += conj(weights[i]) * a[i, j]
template <typename T>
struct RowPass {
  T* a;
  int64_t pitch;
  int64_t first_row, end_row;
  int64_t first_column, end_column;
  // Whether each row starts at its block on the diagonal, and only the blocks
  // beyond that count towards `sums`.
  bool upper;
  const T* v;
  T* dots;
  T* weights;
  T feedback;
  T* sums;
  const T* p[2] = {};
  const T* q[2] = {};
};

template <typename T>
using RowPassLoop = void (*)(const RowPass<T>& pass);

template <typename T>
RowPassLoop<T> RowPassLoopFor(int64_t targets);

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_ROW_PASS_H_
