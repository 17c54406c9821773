#ifndef STRIDA_TENSOR_LINALG_HOST_LOOPS_H_
#define STRIDA_TENSOR_LINALG_HOST_LOOPS_H_

// The SIMD loops under the blocked factorizations. R is float or double, and
// a complex number is two adjacent ones. Strides count in R. An element's
// arithmetic never depends on where in a block it lies.

#include <cstdint>

namespace strida::internal::linalg {

// c[m, n] = sign * a[m, k] * b[k, n], or that added to c.
template <typename R>
struct ProductBlock {
  int64_t m, n, k;
  const R* a;
  int64_t a_row_stride, a_column_stride;
  const R* b;
  int64_t b_row_stride, b_column_stride;
  R* c;
  int64_t c_row_stride, c_column_stride;
  R sign;
  bool accumulates, is_complex, conjugates_a, conjugates_b;
};

// b[m, n] = t^-1 * b, for a lower triangular t and contiguous rows of b.
template <typename R>
struct TriangularBlock {
  int64_t m, n;
  const R* t;
  int64_t t_row_stride, t_column_stride;
  R* b;
  int64_t b_row_stride;
  bool has_unit_diagonal, is_complex, conjugates_t;
};

template <typename R>
struct Loops {
  // For contiguous rows of b and c. It copies nothing, so that it suits blocks
  // that are small or thin.
  void (*multiply)(const ProductBlock<R>& block);
  // For contiguous rows of a and columns of b.
  void (*dot)(const ProductBlock<R>& block);
  void (*substitute)(const TriangularBlock<R>& block);
  // Both take `rows` contiguous rows from `from`.
  using Move = void (*)(const R* from, int64_t from_pitch, R* to,
                        int64_t to_pitch, int64_t rows, int64_t columns);
  Move copy, transpose;
  // Exchanges row i with row others[i], for each i from `begin` to `end`.
  void (*swap_rows)(R* data, int64_t pitch, int64_t columns,
                    const int64_t* others, int64_t begin, int64_t end);
  // The first of the largest |real| + |imag| among `count` numbers, or a NaN.
  int64_t (*largest)(const R* x, int64_t count, bool is_complex);
};

struct AllLoops {
  Loops<float> f32;
  Loops<double> f64;
};

// For Host::simd_targets().
const AllLoops& LoopsFor(int64_t targets);

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_HOST_LOOPS_H_
