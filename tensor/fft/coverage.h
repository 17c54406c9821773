#ifndef STRIDA_TENSOR_FFT_COVERAGE_H_
#define STRIDA_TENSOR_FFT_COVERAGE_H_

#include "strida/tensor/expr.h"

namespace strida::fft::internal {

// `sums`, a vector in f32 or f64 of the squared windows over each sample. Its
// evaluation fails if one is too small to divide by.
Expr Covering(const Expr& sums);

}  // namespace strida::fft::internal

#endif  // STRIDA_TENSOR_FFT_COVERAGE_H_
