#ifndef STRIDA_TENSOR_LINALG_HOST_MATRIX_H_
#define STRIDA_TENSOR_LINALG_HOST_MATRIX_H_

// Views of matrices of float, double and std::complex of either.

#include <cmath>
#include <complex>
#include <cstdint>
#include <type_traits>

#include "strida/tensor/core/dtype.h"

// For explicit instantiations.
#define STRIDA_FOR_EACH_NUMBER(MACRO) \
  MACRO(float)                        \
  MACRO(double)                       \
  MACRO(std::complex<float>)          \
  MACRO(std::complex<double>)

namespace strida::internal::linalg {

template <typename T>
inline constexpr bool kIsComplex = ComplexNumber<T>;
// How many real numbers a T is.
template <typename T>
inline constexpr int kParts = kIsComplex<T> ? 2 : 1;
template <typename T>
using Real = decltype(std::real(T()));

template <typename T>
T Conjugate(T x) {
  if constexpr (kIsComplex<T>) return std::conj(x);
  return x;
}

// Calls `function` with a zero of the type of `dtype`: f32, f64, c64 or c128.
template <typename Function>
auto WithType(DType dtype, const Function& function) {
  if (dtype == DType::kF32) return function(0.0F);
  if (dtype == DType::kF64) return function(0.0);
  if (dtype == DType::kC64) return function(std::complex<float>());
  return function(std::complex<double>());
}

// It owns nothing, and its being const says nothing of the elements.
template <typename T>
struct Matrix {
  static Matrix Column(T* data, int64_t count) {
    return {data, count, 1, 1, 1};
  }
  static Matrix Row(T* data, int64_t count) { return {data, 1, count, 1, 1}; }

  // As stored: this ignores `conjugated`.
  T& operator()(int64_t row, int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }
  Matrix Block(int64_t row, int64_t column, int64_t height,
               int64_t width) const {
    Matrix block = *this;
    if (height > 0 && width > 0) block.data = &(*this)(row, column);
    block.rows = height;
    block.columns = width;
    return block;
  }
  Matrix Rows(int64_t first, int64_t count) const {
    return Block(first, 0, count, columns);
  }
  Matrix Columns(int64_t first, int64_t count) const {
    return Block(0, first, rows, count);
  }
  // All that lies below and to the right of a corner, inclusive.
  Matrix From(int64_t row, int64_t column) const {
    return Block(row, column, rows - row, columns - column);
  }
  Matrix Transposed() const {
    return {data, columns, rows, column_stride, row_stride, conjugated};
  }
  Matrix Conjugated() const {
    Matrix other = *this;
    other.conjugated = kIsComplex<T> && !conjugated;
    return other;
  }
  Matrix Adjoint() const { return Transposed().Conjugated(); }

  bool empty() const { return rows == 0 || columns == 0; }
  bool has_dense_rows() const { return column_stride == 1 || columns == 1; }
  bool has_dense_columns() const { return row_stride == 1 || rows == 1; }

  T* data = nullptr;
  int64_t rows = 0, columns = 0;
  int64_t row_stride = 0, column_stride = 0;
  // Whether a function that only reads the matrix takes its conjugate. One that
  // is written never has this set.
  bool conjugated = false;
};

inline int64_t CeilDiv(int64_t x, int64_t y) { return (x + y - 1) / y; }
inline int64_t RoundUp(int64_t x, int64_t y) { return CeilDiv(x, y) * y; }

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_HOST_MATRIX_H_
