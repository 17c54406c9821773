#include "strida/tensor/fft/lengths.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "strida/tensor/core/shape.h"

namespace strida::fft::internal {

Dims SmallFactors(int64_t length) {
  Dims factors;
  for (; length % 2 == 0; length /= 2) factors.push_back(2);
  for (int64_t odd = 3; odd <= kMaxRadix && odd * odd <= length; odd += 2) {
    for (; length % odd == 0; length /= odd) factors.push_back(odd);
  }
  if (length > 1) factors.push_back(length);
  return factors;
}

bool IsSmooth(int64_t length) {
  return length <= kMaxRadix || SmallFactors(length).back() <= kMaxRadix;
}

Dims ConvolutionLengths(int64_t length) {
  Dims lengths;
  for (const int64_t odd : {1, 3, 5, 7, 9, 15, 25, 27, 35, 45}) {
    const int64_t unit = 16 * odd;
    lengths.push_back(unit * static_cast<int64_t>(std::bit_ceil<uint64_t>(
                                 CeilDivide(2 * length - 2, unit))));
  }
  std::ranges::sort(lengths);
  return lengths;
}

}  // namespace strida::fft::internal
