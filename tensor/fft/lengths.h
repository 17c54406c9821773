#ifndef STRIDA_TENSOR_FFT_LENGTHS_H_
#define STRIDA_TENSOR_FFT_LENGTHS_H_

// The lengths that butterflies can transform, on any device.

#include <cstdint>

#include "strida/tensor/core/shape.h"

namespace strida::fft::internal {

// The largest prime that has a butterfly. Beyond it, Bluestein's algorithm is
// faster, and about as accurate.
inline constexpr int kMaxRadix = 127;

inline int64_t CeilDivide(int64_t a, int64_t b) { return (a + b - 1) / b; }

// The prime factors, rising. The last may exceed kMaxRadix, and is then not
// always prime.
Dims SmallFactors(int64_t length);
bool IsSmooth(int64_t length);

// Smooth multiples of 16 at which Bluestein's algorithm can transform `length`,
// rising. Its convolution may wrap around by one, as the chirp is symmetric.
Dims ConvolutionLengths(int64_t length);

}  // namespace strida::fft::internal

#endif  // STRIDA_TENSOR_FFT_LENGTHS_H_
