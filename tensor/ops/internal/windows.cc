#include "strida/tensor/ops/internal/windows.h"

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/axes.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/views.h"

namespace strida::internal {

absl::StatusOr<Dims> PerSpatialAxis(std::string_view role,
                                    const Integers& given, const Expr& x,
                                    int64_t least) {
  const Dims& values = given.values();
  const size_t rank = x.rank() - 2;
  if (values.size() != 1 && values.size() != rank) {
    return Invalid(role, " ", Shape(values), " does not match the ", rank,
                   " spatial axes of ", Describe(x));
  }
  for (const int64_t value : values) {
    if (value < least || value > INT32_MAX) {
      return Invalid(role, " ", Shape(values), " is not between ", least,
                     " and ", INT32_MAX);
    }
  }
  return values.size() == 1 ? Dims(rank, values[0]) : values;
}

absl::StatusOr<Windows> Windows::Make(const Expr& x, const Integers& size,
                                      const Integers& stride,
                                      const Integers& dilation,
                                      const Integers& before,
                                      const Integers& after) {
  if (x.rank() < 3 || x.rank() > 5) {
    return Invalid(Describe(x),
                   " is not [batch, channels] and 1 to 3 spatial axes");
  }
  if (*absl::c_max_element(x.shape()) > INT64_MAX / 4) {
    return Invalid(Describe(x), " is too large");
  }
  Windows windows;
  STRIDA_ASSIGN_OR_RETURN(windows.size, PerSpatialAxis("window", size, x, 1));
  STRIDA_ASSIGN_OR_RETURN(windows.stride,
                          PerSpatialAxis("stride", stride, x, 1));
  STRIDA_ASSIGN_OR_RETURN(windows.dilation,
                          PerSpatialAxis("dilation", dilation, x, 1));
  STRIDA_ASSIGN_OR_RETURN(windows.before,
                          PerSpatialAxis("padding", before, x, 0));
  STRIDA_ASSIGN_OR_RETURN(
      windows.after,
      PerSpatialAxis("padding_after", after.values().empty() ? before : after,
                     x, 0));
  return windows;
}

absl::StatusOr<Dims> Windows::Count(const Expr& x) const {
  Dims counts;
  for (int axis = 0; axis < rank(); ++axis) {
    const int64_t padded = before[axis] + x.shape()[axis + 2] + after[axis];
    if (padded < span(axis)) {
      return Invalid("a window that spans ", span(axis),
                     " does not fit in axis ", axis + 2, " of ", Describe(x),
                     ", padded to ", padded);
    }
    counts.push_back((padded - span(axis)) / stride[axis] + 1);
  }
  return counts;
}

Expr Windows::Padded(const Expr& x, const Scalar& value) const {
  Expr padded = x;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    padded = Bordered(padded, x.rank() - rank() + axis, before[axis],
                      after[axis], value);
  }
  return padded;
}

Expr Windows::Unfold(const Expr& padded) const {
  return graph::View(padded, WindowMap(padded.shape(), size, stride, dilation));
}

}  // namespace strida::internal
