#ifndef STRIDA_TENSOR_FFT_TESTS_CHECKS_H_
#define STRIDA_TENSOR_FFT_TESTS_CHECKS_H_

#include <cstdint>

#include "strida/tensor/fft/fft.h"
#include "strida/tensor/fft/tests/reference.h"
#include "strida/tensor/ops.h"

namespace strida::fft {

// For ErrorOf. A wrong element or twiddle gives thousands.
inline constexpr double kMaxError = 4;

// Expects `function` to be right at length `n` in the precision of `real`, for
// that many lines, as rows or as columns.
void ExpectRight(const Function& function, int64_t n, int64_t lines,
                 bool are_columns, DType real, const Device& device);

// The same for `count` random calls, with random lengths up to `longest`,
// shapes, strides, cropping, padding and normalization. They must write nothing
// around their results.
void ExpectRandomCallsRight(int count, int64_t longest, const Device& device);

}  // namespace strida::fft

#endif  // STRIDA_TENSOR_FFT_TESTS_CHECKS_H_
