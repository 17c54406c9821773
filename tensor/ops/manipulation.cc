// The operations that are views. joining.cc has those that copy.

#include "strida/tensor/ops/manipulation.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/axes.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/views.h"

namespace strida {
namespace {

using internal::Annotate;
using internal::Arrange;
using internal::AxesExcept;
using internal::AxesOf;
using internal::AxisOf;
using internal::AxisRange;
using internal::Chain;
using internal::CheckBroadcasts;
using internal::CheckRankAtLeast;
using internal::CommonShape;
using internal::Describe;
using internal::Extents;
using internal::Invalid;
using internal::Operation;
using internal::SliceAxis;
using ExprsOr = absl::StatusOr<std::vector<Expr>>;

Expr Swapped(const Expr& x, int axis1, int axis2) {
  Dims axes = AxisRange(0, x.rank());
  std::swap(axes[axis1], axes[axis2]);
  return Arrange(x, axes);
}

}  // namespace

Expr Reshape(const Expr& x, const Shape& shape) {
  return Operation("Reshape", {x}, [&]() -> Expr {
    const absl::StatusOr<Shape> inferred =
        shape.Infer(x.shape().num_elements());
    if (!inferred.ok()) return Annotate(Describe(x), inferred.status());
    return graph::Reshape(x, *inferred);
  });
}

Expr ExpandDims(const Expr& x, const Integers& axes) {
  return Operation("ExpandDims", {x}, [&]() -> Expr {
    const size_t count = axes.values().size();
    STRIDA_RETURN_IF_ERROR(Shape(Dims(x.rank() + count, 1)).Validate());
    STRIDA_ASSIGN_OR_RETURN(Dims added,
                            AxesOf(x, axes, static_cast<int>(count)));
    absl::c_sort(added);
    Dims dims = x.shape().dims();
    for (const int64_t axis : added) dims.insert(dims.begin() + axis, 1);
    return graph::Reshape(x, dims);
  });
}

Expr Squeeze(const Expr& x, const Axes& axes) {
  return Operation("Squeeze", {x}, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const Dims candidates, AxesOf(x, axes));
    Dims removed;
    for (const int64_t axis : candidates) {
      if (x.shape()[axis] == 1) {
        removed.push_back(axis);
      } else if (!axes.all()) {
        return Invalid("axis ", axis, " of ", Describe(x),
                       " is not of extent 1");
      }
    }
    return graph::Reshape(x, Extents(x, AxesExcept(x.rank(), removed)));
  });
}

Expr BroadcastTo(const Expr& x, const Shape& shape) {
  return Operation("BroadcastTo", {x}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(shape.Validate());
    STRIDA_RETURN_IF_ERROR(CheckBroadcasts("operand", x, shape));
    return graph::Broadcast(x, shape);
  });
}

ExprsOr BroadcastArrays(absl::Span<const Expr> operands) {
  return Operation("BroadcastArrays", operands, [&]() -> ExprsOr {
    STRIDA_ASSIGN_OR_RETURN(const Shape shape, CommonShape(operands));
    std::vector<Expr> results;
    for (const Expr& operand : operands) {
      results.push_back(graph::Broadcast(operand, shape));
      STRIDA_RETURN_IF_ERROR(results.back().status());
    }
    return results;
  });
}

Expr Transpose(const Expr& x) {
  Dims axes = AxisRange(0, x.rank());
  absl::c_reverse(axes);
  return Arrange(x, axes);
}

Expr MatrixTranspose(const Expr& x) {
  return Operation("MatrixTranspose", {x}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(CheckRankAtLeast(x, 2));
    return Swapped(x, x.rank() - 2, x.rank() - 1);
  });
}

Expr SwapAxes(const Expr& x, int64_t axis1, int64_t axis2) {
  return Operation("SwapAxes", {x}, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const int first, AxisOf(x, axis1));
    STRIDA_ASSIGN_OR_RETURN(const int second, AxisOf(x, axis2));
    return Swapped(x, first, second);
  });
}

Expr PermuteDims(const Expr& x, const Integers& axes) {
  return Operation("PermuteDims", {x}, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const Dims order, AxesOf(x, axes));
    if (std::ssize(order) != x.rank()) {
      return Invalid(Shape(axes.values()), " leaves out axes of ", Describe(x));
    }
    return Arrange(x, order);
  });
}

Expr MoveAxis(const Expr& x, const Integers& source,
              const Integers& destination) {
  return Operation("MoveAxis", {x}, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const Dims from, AxesOf(x, source));
    STRIDA_ASSIGN_OR_RETURN(const Dims to, AxesOf(x, destination));
    if (from.size() != to.size()) {
      return Invalid("cannot move ", from.size(), " axes of ", Describe(x),
                     " to ", to.size(), " places");
    }
    const Dims sources = Chain({from, AxesExcept(x.rank(), from)});
    const Dims places = Chain({to, AxesExcept(x.rank(), to)});
    Dims order(x.rank());
    for (int i = 0; i < x.rank(); ++i) order[places[i]] = sources[i];
    return Arrange(x, order);
  });
}

Expr Slice(const Expr& x, absl::Span<const Index> indices) {
  return Operation("Slice", {x}, [&] {
    return graph::View(x, internal::SliceMap(x.shape(), indices));
  });
}

Expr Diagonal(const Expr& x, int64_t offset, int64_t axis1, int64_t axis2) {
  return Operation("Diagonal", {x}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(AxesOf(x, Integers{axis1, axis2}).status());
    return graph::View(x,
                       internal::DiagonalMap(x.shape(), offset, axis1, axis2));
  });
}

Expr Flip(const Expr& x, const Axes& axes) {
  return Operation("Flip", {x}, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const Dims flipped, AxesOf(x, axes));
    std::vector<Index> indices(x.rank(), kAll);
    for (const int64_t axis : flipped) indices[axis] = Range({}, {}, -1);
    return Slice(x, indices);
  });
}

ExprsOr Unstack(const Expr& x, int64_t axis) {
  return Operation("Unstack", {x}, [&]() -> ExprsOr {
    STRIDA_ASSIGN_OR_RETURN(const int along, AxisOf(x, axis));
    // A lazy operand can be far longer than any list of slices could be.
    constexpr int64_t kMaxSlices = 1 << 24;
    if (x.shape()[along] > kMaxSlices) {
      return Invalid(Describe(x), " has over ", kMaxSlices, " slices");
    }
    std::vector<Index> indices(along + 1, kAll);
    std::vector<Expr> slices;
    for (int64_t i = 0; i < x.shape()[along]; ++i) {
      indices[along] = i;
      slices.push_back(Slice(x, indices));
    }
    return slices;
  });
}

ExprsOr Split(const Expr& x, const Integers& sizes, int64_t axis) {
  return Operation("Split", {x}, [&]() -> ExprsOr {
    STRIDA_ASSIGN_OR_RETURN(const int along, AxisOf(x, axis));
    const int64_t extent = x.shape()[along];
    std::vector<Expr> pieces;
    int64_t start = 0;
    for (const int64_t size : sizes.values()) {
      if (size < 0 || size > extent - start) break;
      pieces.push_back(SliceAxis(x, along, Range(start, start + size)));
      start += size;
    }
    if (start != extent || pieces.size() != sizes.values().size()) {
      return Invalid("cannot split axis ", along, " of ", Describe(x), " into ",
                     Shape(sizes.values()));
    }
    return pieces;
  });
}

}  // namespace strida
