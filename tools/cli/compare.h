#ifndef STRIDA_TOOLS_CLI_COMPARE_H_
#define STRIDA_TOOLS_CLI_COMPARE_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"

namespace strida::cli {

// As numpy.isclose with equal_nan: |a - b| <= absolute + relative * |b|.
struct Allowance {
  double absolute = 0;
  double relative = 0;
};

struct Comparison {
  int64_t num_outside = 0;  // Elements that differ by more than is allowed.
  // Infinite where only one side is NaN, or infinities differ.
  double largest_error = 0;
  // The place of the largest error, and both values there, if it is not zero.
  Dims where;
  std::string a;
  std::string b;
};

// Compares the values of two tensors of one shape and any dtypes. Integers are
// compared exactly, also past 2^53.
absl::StatusOr<Comparison> Compare(const TensorView<>& a, const TensorView<>& b,
                                   Allowance allowance);
// The same, at a cost that follows the entries and not the dense size.
absl::StatusOr<Comparison> Compare(const SparseTensor& a, const SparseTensor& b,
                                   Allowance allowance);

// The coordinates of the element at `position` in row-major order.
Dims Unravel(int64_t position, const Shape& shape);

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_COMPARE_H_
