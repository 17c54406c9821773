#ifndef STRIDA_TENSOR_FFT_HOST_METHOD_H_
#define STRIDA_TENSOR_FFT_HOST_METHOD_H_

// How to factor a length. Costs are rough counts of cycles. They depend on
// nothing but their arguments, so neither does the rounding of a result.

#include <cstdint>

#include "strida/tensor/core/shape.h"

namespace strida::fft::internal {

// The radices of the stages for a smooth length, first to last.
Dims Radices(int64_t length);

// `length` if it is smooth, or else the best length
// for the convolution in Bluestein's algorithm.
int64_t PanelLength(int64_t length);
// Of loading, transforming and storing one panel.
double PanelCost(int64_t length);

// One sequence as a matrix, whose columns fill the lanes, and then its rows.
// If it has more elements than the sequence, it holds Bluestein's convolution.
struct Split {
  int64_t rows = 0, columns = 0;
  double cost = 0;  // Infinite if there is no such matrix.
};
Split BestSplit(int64_t length, int64_t lanes);

}  // namespace strida::fft::internal

#endif  // STRIDA_TENSOR_FFT_HOST_METHOD_H_
