#ifndef STRIDA_TENSOR_OPS_SELECTION_H_
#define STRIDA_TENSOR_OPS_SELECTION_H_

// Operations whose shape depends on the data. They evaluate at once, and wait
// for the device, so they cannot take a Placeholder.

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/tensor.h"

namespace strida {

// For each axis, the i64 coordinates of the elements that are not 0, in
// row-major order.
absl::StatusOr<std::vector<Tensor<>>> Nonzero(const Expr& x);
// NumPy's `x[mask]`, for a bool `mask` shaped as x's leading axes.
absl::StatusOr<Tensor<>> MaskedSelect(const Expr& x, const Expr& mask);
// A copy of `x` after NumPy's `x[mask] = updates`.
absl::StatusOr<Tensor<>> MaskedScatter(const Expr& x, const Expr& mask,
                                       const Expr& updates);
// Slice i along `axis` `counts[i]` times; by default `x` is flattened.
absl::StatusOr<Tensor<>> Repeat(const Expr& x, const Expr& counts,
                                std::optional<int64_t> axis = {});

// All but `values` are i64. A field that was not asked for has no value.
struct UniqueResult {
  Tensor<> values;           // Ascending, with every NaN distinct and last.
  Tensor<> indices;          // Where each first occurs in the flattened input.
  Tensor<> inverse_indices;  // For each element of the input, its value.
  Tensor<> counts;           // How often each occurs.
};
// The distinct elements, with every field.
absl::StatusOr<UniqueResult> UniqueAll(const Expr& x);
// The same, with `values` and `counts`.
absl::StatusOr<UniqueResult> UniqueCounts(const Expr& x);
// The same, with `values` and `inverse_indices`.
absl::StatusOr<UniqueResult> UniqueInverse(const Expr& x);
// Only `values`.
absl::StatusOr<Tensor<>> UniqueValues(const Expr& x);

namespace internal {

// For each axis of `shape`, the coordinates of the row-major `positions`.
std::vector<Expr> Unravel(Expr positions, const Shape& shape);

}  // namespace internal
}  // namespace strida

#endif  // STRIDA_TENSOR_OPS_SELECTION_H_
