#include "strida/tensor/ops/indexing.h"

#include <cstdint>
#include <iterator>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/dtypes.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"

namespace strida {
namespace {

using internal::Along;
using internal::AlongAxisOrFlat;
using internal::ArithmeticDType;
using internal::Arrange;
using internal::AxisOf;
using internal::AxisRange;
using internal::Cast;
using internal::Chain;
using internal::CheckBroadcasts;
using internal::CheckKindFits;
using internal::CommonShape;
using internal::Describe;
using internal::Extents;
using internal::Invalid;
using internal::kUnitAxis;
using internal::Operands;
using internal::Operation;
using internal::RealDType;
using internal::Widen;
using internal::WithExtent;

// Data and indices as graph::Gather and graph::Scatter take them.
struct Indexing {
  Expr data;
  std::vector<Expr> indices;
  Shape shape;  // Of the elements picked.
};

// `indices` as i32 or i64 on x's device, followed by `trailing` unit axes.
Expr AsIndices(const Expr& x, const Expr& indices, int trailing) {
  const DType dtype = indices.dtype();
  if (!IsInteger(dtype) || IsStorageOnly(dtype)) {
    return Invalid("cannot index ", Describe(x), " with ", Describe(indices),
                   ", which is not of integers");
  }
  // A huge u64 must not wrap into a valid negative index.
  const Expr limited =
      dtype == DType::kU64 ? Minimum(Cast(indices, dtype), INT64_MAX) : indices;
  Expr result =
      Cast(limited, CanCast(dtype, DType::kI32) ? DType::kI32 : DType::kI64);
  if (!result.device())
    result = graph::Fill(result, result.shape(), x.device());
  return graph::Reshape(result,
                        Chain({indices.shape().dims(), Dims(trailing, 1)}));
}

absl::StatusOr<Indexing> ByLeadingAxes(const Expr& x,
                                       absl::Span<const Expr> indices) {
  if (indices.empty() || std::ssize(indices) > x.rank()) {
    return Invalid("cannot index ", Describe(x), " with ", indices.size(),
                   " indices");
  }
  const Dims rest = Extents(x, AxisRange(std::ssize(indices), x.rank()));
  STRIDA_ASSIGN_OR_RETURN(const Shape picked, CommonShape(indices));
  Indexing indexing{.data = x, .shape = Chain({picked.dims(), rest})};
  for (const Expr& index : indices) {
    indexing.indices.push_back(
        AsIndices(x, index, static_cast<int>(rest.size())));
    STRIDA_RETURN_IF_ERROR(indexing.indices.back().status());
  }
  return indexing;
}

// `x` with `axis` first, and `count` unit axes where it was.
Expr AxisToFront(const Expr& x, int axis, int count) {
  return Arrange(x, Chain({{axis},
                           AxisRange(0, axis),
                           Dims(count, kUnitAxis),
                           AxisRange(axis + 1, x.rank())}));
}

absl::StatusOr<Indexing> AlongAxis(const Expr& x, const Expr& indices,
                                   int axis) {
  const Expr checked = AsIndices(x, indices, /*trailing=*/0);
  STRIDA_RETURN_IF_ERROR(checked.status());
  const absl::StatusOr<Shape> shape =
      BroadcastShapes(WithExtent(x.shape(), axis, 1), indices.shape());
  if (indices.rank() != x.rank() || !shape.ok()) {
    return Invalid("indices ", Describe(indices), " do not match ", Describe(x),
                   " beside axis ", axis);
  }
  return Indexing{AxisToFront(x, axis, 1), {checked}, *shape};
}

Expr Combined(const Expr& target, absl::Span<const Expr> indices,
              const Expr& updates, graph::Combine combine) {
  if (combine == graph::Combine::kReplace) {
    return graph::Scatter(target, indices, updates, combine);
  }
  return Cast(graph::Scatter(Widen(target), indices, Widen(updates), combine),
              target.dtype());
}

// `indexing.data`, an arrangement of `x`, after the updates.
Expr Updated(const Expr& x, const Indexing& indexing, const Expr& updates,
             ScatterMode mode) {
  // In the order of ScatterMode.
  using enum graph::Combine;
  constexpr graph::Combine kCombines[] = {kReplace, kAdd, kMultiply, kMinimum,
                                          kMaximum};
  STRIDA_RETURN_IF_ERROR(CheckKindFits(updates, x));
  STRIDA_RETURN_IF_ERROR(CheckBroadcasts("updates", updates, indexing.shape));
  if (mode != ScatterMode::kReplace) {
    STRIDA_RETURN_IF_ERROR(
        (mode == ScatterMode::kAdd ? ArithmeticDType : RealDType)({x})
            .status());
  }
  const Expr values = Cast(updates, x.dtype());
  STRIDA_RETURN_IF_ERROR(values.status());
  return Combined(indexing.data, indexing.indices, values,
                  kCombines[static_cast<int>(mode)]);
}

Expr Scattering(std::string_view name, const Expr& x,
                absl::Span<const Expr> indices, const Expr& updates,
                ScatterMode mode) {
  return Operation(name, Operands(indices, {x, updates}), [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const Indexing indexing, ByLeadingAxes(x, indices));
    return Updated(x, indexing, updates, mode);
  });
}

}  // namespace

Expr Take(const Expr& x, const Expr& indices, std::optional<int64_t> axis) {
  return Operation("Take", {x, indices}, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const Along along, AlongAxisOrFlat(x, axis));
    // Broadcasting supplies the unit axes if no other axis comes before them.
    const int units = along.axis == 0 ? 0 : indices.rank();
    return graph::Gather(
        AxisToFront(along.x, along.axis, units),
        {AsIndices(x, indices, along.x.rank() - along.axis - 1)});
  });
}

Expr TakeAlongAxis(const Expr& x, const Expr& indices, int64_t axis) {
  return Operation("TakeAlongAxis", {x, indices}, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const int along, AxisOf(x, axis));
    STRIDA_ASSIGN_OR_RETURN(const Indexing indexing,
                            AlongAxis(x, indices, along));
    return graph::Gather(indexing.data, indexing.indices);
  });
}

Expr Gather(const Expr& x, absl::Span<const Expr> indices) {
  return Operation("Gather", Operands(indices, {x}), [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const Indexing indexing, ByLeadingAxes(x, indices));
    return graph::Gather(indexing.data, indexing.indices);
  });
}

Expr Scatter(const Expr& x, absl::Span<const Expr> indices, const Expr& updates,
             ScatterMode mode) {
  return Scattering("Scatter", x, indices, updates, mode);
}

Expr ScatterAdd(const Expr& x, absl::Span<const Expr> indices,
                const Expr& updates) {
  return Scattering("ScatterAdd", x, indices, updates, ScatterMode::kAdd);
}

Expr PutAlongAxis(const Expr& x, const Expr& indices, const Expr& updates,
                  int64_t axis, ScatterMode mode) {
  return Operation("PutAlongAxis", {x, indices, updates}, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const int along, AxisOf(x, axis));
    STRIDA_ASSIGN_OR_RETURN(const Indexing indexing,
                            AlongAxis(x, indices, along));
    Dims back = AxisRange(1, x.rank() + 1);
    back[along] = 0;
    return Arrange(Updated(x, indexing, updates, mode), back);
  });
}

}  // namespace strida
