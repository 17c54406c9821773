#ifndef STRIDA_TENSOR_LINALG_HOST_LANES_H_
#define STRIDA_TENSOR_LINALG_HOST_LANES_H_

#include <cstdint>

namespace strida::internal::linalg {

// `count` matrices of one shape, with each element's values side by side, so
// that a vector holds that element of several. R is never complex.
template <typename R>
struct Lanes {
  // `width` values, which are whole cache lines. The imaginary parts of complex
  // numbers are the next `width`.
  R* operator()(int64_t row, int64_t column) const {
    return data + (row * columns + column) * parts * width;
  }

  R* data;
  int64_t rows, columns;
  int64_t parts;  // 2 for complex numbers, or else 1.
  int64_t count, width;
};

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_HOST_LANES_H_
