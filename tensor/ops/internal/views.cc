#include "strida/tensor/ops/internal/views.h"

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"

namespace strida::internal {

Expr Arrange(const Expr& x, absl::Span<const int64_t> axes) {
  if (!x.ok() || absl::c_equal(axes, AxisRange(0, x.rank()))) return x;
  ViewMap map{.start = Dims(x.rank())};
  Dims dims;
  for (const int64_t axis : axes) {
    if (axis != kUnitAxis) {
      map.terms.push_back({static_cast<int64_t>(dims.size()), axis, 1});
    }
    dims.push_back(axis == kUnitAxis ? 1 : x.shape()[axis]);
  }
  map.shape = std::move(dims);
  STRIDA_RETURN_IF_ERROR(map.shape.Validate());
  return graph::View(x, map);
}

Expr AxisLast(const Expr& x, int axis) {
  return Arrange(x, Chain({AxesExcept(x.rank(), {axis}), {axis}}));
}

Expr SliceAxis(const Expr& x, int axis, const Range& range) {
  if (!x.ok()) return x;
  std::vector<Index> indices(axis, kAll);
  indices.emplace_back(range);
  return graph::View(x, SliceMap(x.shape(), indices));
}

Expr Flatten(const Expr& x) {
  return graph::Reshape(x, x.shape().num_elements());
}

Expr Bordered(const Expr& x, int axis, int64_t before, int64_t after,
              const Scalar& value) {
  if (!x.ok()) return x;
  const auto border = [&](int64_t size) {
    return graph::Fill(CastScalar(value, x.dtype()),
                       WithExtent(x.shape(), axis, size), x.device());
  };
  return graph::Join({border(before), x, border(after)}, axis);
}

absl::StatusOr<Along> AlongAxisOrFlat(const Expr& x,
                                      std::optional<int64_t> axis) {
  if (!axis) return Along{Flatten(x), 0};
  STRIDA_ASSIGN_OR_RETURN(const int checked, AxisOf(x, *axis));
  return Along{x, checked};
}

Expr Positions(int64_t count, const Device& device, int trailing) {
  return Arrange(graph::Iota(count, DType::kI64, device),
                 Chain({{0}, Dims(trailing, kUnitAxis)}));
}

Shape WithExtent(const Shape& shape, int axis, int64_t extent) {
  Dims dims = shape.dims();
  dims[axis] = extent;
  return dims;
}

Dims Extents(const Expr& x, absl::Span<const int64_t> axes) {
  Dims extents;
  for (const int64_t axis : axes) extents.push_back(x.shape()[axis]);
  return extents;
}

int64_t CountAlong(const Expr& x, absl::Span<const int64_t> axes) {
  return Shape(Extents(x, axes)).num_elements();
}

Dims Chain(absl::Span<const absl::Span<const int64_t>> lists) {
  Dims all;
  for (const auto list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

}  // namespace strida::internal
