#ifndef STRIDA_TENSOR_OPS_INTERNAL_VIEWS_H_
#define STRIDA_TENSOR_OPS_INTERNAL_VIEWS_H_

// Unchecked rearrangements, for operations that have checked their axes.

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"

namespace strida::internal {

// In a list of axes, a new one of extent 1.
inline constexpr int64_t kUnitAxis = -1;

// Axis i of the result is x's `axes[i]`. Those left out are taken at index 0.
Expr Arrange(const Expr& x, absl::Span<const int64_t> axes);
// `x` with `axis` last and the others in order.
Expr AxisLast(const Expr& x, int axis);
// `range` of one axis.
Expr SliceAxis(const Expr& x, int axis, const Range& range);
Expr Flatten(const Expr& x);
// `x` between `before` and `after` slices of `value` along `axis`.
Expr Bordered(const Expr& x, int axis, int64_t before, int64_t after,
              const Scalar& value);

struct Along {
  Expr x;
  int axis;
};
// `x` and its checked `axis` or, given none, `x` flattened and 0.
absl::StatusOr<Along> AlongAxisOrFlat(const Expr& x,
                                      std::optional<int64_t> axis);

// The i64 numbers from 0 to count - 1, followed by `trailing` axes of extent 1.
Expr Positions(int64_t count, const Device& device, int trailing = 0);

// `shape` with another extent at `axis`.
Shape WithExtent(const Shape& shape, int axis, int64_t extent);
// The extents of x's `axes`.
Dims Extents(const Expr& x, absl::Span<const int64_t> axes);
// The product of those extents.
int64_t CountAlong(const Expr& x, absl::Span<const int64_t> axes);
// The lists end to end.
Dims Chain(absl::Span<const absl::Span<const int64_t>> lists);

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_OPS_INTERNAL_VIEWS_H_
