#include "strida/tensor/ops/selection.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/creation.h"
#include "strida/tensor/ops/indexing.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/ordering.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/logic.h"
#include "strida/tensor/ops/manipulation.h"
#include "strida/tensor/ops/reduction.h"
#include "strida/tensor/ops/sorting.h"
#include "strida/tensor/tensor.h"

namespace strida {
namespace {

using internal::Along;
using internal::AlongAxisOrFlat;
using internal::ArithmeticDType;
using internal::AscendingOrder;
using internal::AxisRange;
using internal::Cast;
using internal::Chain;
using internal::CheckBroadcasts;
using internal::CheckKindFits;
using internal::CheckRankAtLeast;
using internal::Describe;
using internal::Extents;
using internal::Flatten;
using internal::Invalid;
using internal::Operation;
using internal::Positions;
using internal::SliceAxis;
using internal::Truth;
using internal::WithExtent;
using TensorOr = absl::StatusOr<Tensor<>>;

absl::StatusOr<int64_t> ReadInteger(const Expr& x) {
  STRIDA_ASSIGN_OR_RETURN(const Tensor<int64_t> tensor, Eval<int64_t>(x));
  return tensor.Item();
}

// The positions at which the flattened `mask` is true, a vector of i64.
Expr TruePositions(const Expr& mask) {
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> flat, Eval(Flatten(mask)));
  STRIDA_ASSIGN_OR_RETURN(const int64_t count, ReadInteger(CountNonzero(flat)));
  // What is false goes to one spare slot at the end.
  const Expr slots = Where(flat, CumulativeSum(flat) - 1, count);
  const Expr positions =
      Scatter(Zeros(count + 1, DType::kI64, flat.device()), {slots},
              Positions(flat.num_elements(), flat.device()));
  return SliceAxis(positions, 0, Range(0, count));
}

// `x` with the leading axes that `mask` covers merged into one.
Expr MaskedRows(const Expr& x, const Expr& mask) {
  if (mask.dtype() != DType::kBool || mask.rank() > x.rank() ||
      !std::equal(mask.shape().begin(), mask.shape().end(),
                  x.shape().begin())) {
    return Invalid(Describe(mask), " is not a mask for ", Describe(x));
  }
  return graph::Reshape(x,
                        Chain({{mask.shape().num_elements()},
                               Extents(x, AxisRange(mask.rank(), x.rank()))}));
}

// For each slice of a Repeat's result, the slice that it copies.
Expr RepeatSources(const Expr& counts) {
  const int64_t size = counts.shape()[0];
  if (size == 0) return counts;
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> stored, Eval(counts));
  // A total that overflows first does so into a negative number.
  const Expr ends = CumulativeSum(stored);
  STRIDA_ASSIGN_OR_RETURN(const int64_t least,
                          ReadInteger(Min(Minimum(stored, ends))));
  STRIDA_ASSIGN_OR_RETURN(const int64_t total, ReadInteger(Sum(stored)));
  if (least < 0 || total == INT64_MAX) {
    return Invalid("a count is negative, or their sum overflows");
  }
  const Expr steps =
      ScatterAdd(Zeros(total + 1, DType::kI64, stored.device()), {ends}, 1);
  return CumulativeSum(SliceAxis(steps, 0, Range(0, total)));
}

struct UniqueFields {
  bool indices = false;
  bool inverse_indices = false;
  bool counts = false;
};

absl::StatusOr<UniqueResult> FindUnique(const Expr& x, UniqueFields fields) {
  STRIDA_RETURN_IF_ERROR(ArithmeticDType({x}).status());
  const Expr flat = Flatten(x);
  const int64_t size = flat.shape()[0];
  Tensor<> order;
  if (fields.indices || fields.inverse_indices || IsComplex(x.dtype())) {
    STRIDA_ASSIGN_OR_RETURN(order, Eval(AscendingOrder(flat)));
  }
  STRIDA_ASSIGN_OR_RETURN(
      const Tensor<> sorted,
      Eval(order.has_value() ? Take(flat, order) : Sort(flat)));
  const Expr is_first =
      Concat({Ones(std::min<int64_t>(size, 1), DType::kBool, x.device()),
              SliceAxis(sorted, 0, Range(1, {})) !=
                  SliceAxis(sorted, 0, Range({}, -1))});
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> starts, Eval(TruePositions(is_first)));

  UniqueResult result;
  STRIDA_ASSIGN_OR_RETURN(result.values, Eval(Take(sorted, starts)));
  if (fields.indices) {
    STRIDA_ASSIGN_OR_RETURN(result.indices, Eval(Take(order, starts)));
  }
  if (fields.inverse_indices) {
    const Expr inverse =
        Scatter(ZerosLike(order), {order}, CumulativeSum(is_first) - 1);
    STRIDA_ASSIGN_OR_RETURN(result.inverse_indices,
                            Eval(graph::Reshape(inverse, x.shape())));
  }
  if (fields.counts) {
    STRIDA_ASSIGN_OR_RETURN(result.counts,
                            Eval(Diff(starts, 0, {.append = size})));
  }
  return result;
}

absl::StatusOr<UniqueResult> Unique(std::string_view name, const Expr& x,
                                    UniqueFields fields) {
  return Operation(name, {x}, [&] { return FindUnique(x, fields); });
}

}  // namespace

std::vector<Expr> internal::Unravel(Expr positions, const Shape& shape) {
  std::vector<Expr> coordinates(shape.rank());
  for (int axis = shape.rank() - 1; axis > 0; --axis) {
    coordinates[axis] = positions % shape[axis];
    positions = FloorDivide(positions, shape[axis]);
  }
  if (shape.rank() > 0) coordinates[0] = std::move(positions);
  return coordinates;
}

absl::StatusOr<std::vector<Tensor<>>> Nonzero(const Expr& x) {
  const auto build = [&]() -> absl::StatusOr<std::vector<Tensor<>>> {
    STRIDA_RETURN_IF_ERROR(CheckRankAtLeast(x, 1));
    return EvalAll(internal::Unravel(TruePositions(Truth(x)), x.shape()));
  };
  return Operation("Nonzero", {x}, build);
}

TensorOr MaskedSelect(const Expr& x, const Expr& mask) {
  return Operation("MaskedSelect", {x, mask}, [&]() -> TensorOr {
    const Expr rows = MaskedRows(x, mask);
    STRIDA_RETURN_IF_ERROR(rows.status());
    return Eval(Take(
        rows, TruePositions(graph::Fill(mask, mask.shape(), x.device())), 0));
  });
}

TensorOr MaskedScatter(const Expr& x, const Expr& mask, const Expr& updates) {
  return Operation("MaskedScatter", {x, mask, updates}, [&]() -> TensorOr {
    const Expr rows = MaskedRows(x, mask);
    STRIDA_RETURN_IF_ERROR(rows.status());
    const Expr positions =
        TruePositions(graph::Fill(mask, mask.shape(), x.device()));
    STRIDA_RETURN_IF_ERROR(positions.status());
    STRIDA_RETURN_IF_ERROR(CheckKindFits(updates, x));
    STRIDA_RETURN_IF_ERROR(CheckBroadcasts(
        "updates", updates, WithExtent(rows.shape(), 0, positions.shape()[0])));
    return Eval(graph::Reshape(
        Scatter(rows, {positions}, Cast(updates, x.dtype())), x.shape()));
  });
}

TensorOr Repeat(const Expr& x, const Expr& counts,
                std::optional<int64_t> axis) {
  return Operation("Repeat", {x, counts}, [&]() -> TensorOr {
    STRIDA_ASSIGN_OR_RETURN(const Along along, AlongAxisOrFlat(x, axis));
    const Shape slices = along.x.shape()[along.axis];
    if (!IsInteger(counts.dtype())) {
      return Invalid("counts ", Describe(counts), " are not integers");
    }
    STRIDA_RETURN_IF_ERROR(CheckBroadcasts("counts", counts, slices));
    const Expr sources = RepeatSources(
        graph::Fill(Cast(counts, DType::kI64), slices, x.device()));
    return Eval(Take(along.x, sources, along.axis));
  });
}

absl::StatusOr<UniqueResult> UniqueAll(const Expr& x) {
  return Unique("UniqueAll", x,
                {.indices = true, .inverse_indices = true, .counts = true});
}

absl::StatusOr<UniqueResult> UniqueCounts(const Expr& x) {
  return Unique("UniqueCounts", x, {.counts = true});
}

absl::StatusOr<UniqueResult> UniqueInverse(const Expr& x) {
  return Unique("UniqueInverse", x, {.inverse_indices = true});
}

TensorOr UniqueValues(const Expr& x) {
  STRIDA_ASSIGN_OR_RETURN(UniqueResult result, Unique("UniqueValues", x, {}));
  return std::move(result.values);
}

}  // namespace strida
