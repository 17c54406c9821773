#ifndef STRIDA_TENSOR_PRINT_FLOAT_FORMAT_H_
#define STRIDA_TENSOR_PRINT_FLOAT_FORMAT_H_

// Floats as NumPy prints them. `dtype` is f16, f32 or f64, and decides how many
// digits tell a value from its neighbours.

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal {

struct FloatStyle {
  DType dtype;
  int precision;
  bool suppress_small;
  bool plus_sign;
};

// An array's elements, in one notation and padded to one width.
std::vector<std::string> FormatAligned(absl::Span<const double> values,
                                       const FloatStyle& style);

// A lone number, in the fewest digits that identify it: "1", "0.1", "1e-05".
std::string FormatShortest(double value, DType dtype);

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_PRINT_FLOAT_FORMAT_H_
