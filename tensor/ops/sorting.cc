#include "strida/tensor/ops/sorting.h"

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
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
#include "strida/tensor/ops/reduction.h"

namespace strida {
namespace {

using internal::ArithmeticDType;
using internal::AscendingOrder;
using internal::AxisOf;
using internal::Cast;
using internal::Describe;
using internal::Flatten;
using internal::Invalid;
using internal::IsIntegral;
using internal::Operation;
using internal::RealDType;
using internal::SliceAxis;
using internal::Widen;

Expr Sorting(std::string_view name, const Expr& x, int64_t axis,
             bool descending, bool gives_indices) {
  return Operation(name, {x}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(RealDType({x}).status());
    STRIDA_ASSIGN_OR_RETURN(const int along, AxisOf(x, axis));
    Expr result = graph::Sort(Widen(x), along, descending, gives_indices);
    return gives_indices ? result : Cast(result, x.dtype());
  });
}

// Whether `a` sorts before `b`, in AscendingOrder's order.
Expr Precedes(const Expr& a, const Expr& b) {
  if (IsIntegral(a.dtype()) && IsIntegral(b.dtype())) return a < b;
  if (!IsComplex(a.dtype()) && !IsComplex(b.dtype())) {
    return (a < b) | (IsNan(b) & ~IsNan(a));
  }
  return ~IsNan(a) & (IsNan(b) | (Real(a) < Real(b)) |
                      ((Real(a) == Real(b)) & (Imag(a) < Imag(b))));
}

// Binary search, in step for all the values: the position in the non-empty
// `sorted` of the first element for which `passes` is false, or else the last.
Expr Bisect(const Expr& sorted, const Shape& shape,
            absl::FunctionRef<Expr(const Expr&)> passes) {
  if (!sorted.ok()) return sorted;
  Expr low = Zeros(shape, DType::kI64, sorted.device());
  for (int64_t count = sorted.shape()[0]; count > 1; count -= count / 2) {
    const int64_t half = count / 2;
    low = Where(passes(graph::Gather(sorted, {low + (half - 1)})), low + half,
                low);
  }
  return low;
}

}  // namespace

Expr Sort(const Expr& x, int64_t axis, bool descending) {
  return Sorting("Sort", x, axis, descending, /*gives_indices=*/false);
}

Expr ArgSort(const Expr& x, int64_t axis, bool descending) {
  return Sorting("ArgSort", x, axis, descending, /*gives_indices=*/true);
}

TopKResult TopK(const Expr& x, int64_t k, int64_t axis, bool largest) {
  const Expr indices = Operation("TopK", {x}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(RealDType({x}).status());
    STRIDA_ASSIGN_OR_RETURN(const int along, AxisOf(x, axis));
    if (k < 0 || k > x.shape()[along]) {
      return Invalid("cannot take ", k, " along axis ", along, " of ",
                     Describe(x));
    }
    if (k == 1 && largest) return ArgMax(x, along, /*keepdims=*/true);
    return SliceAxis(graph::Sort(Widen(x), along, largest,
                                 /*gives_indices=*/true, /*leading=*/k),
                     along, Range(0, k));
  });
  return {TakeAlongAxis(x, indices, axis), indices};
}

Expr SearchSorted(const Expr& sorted, const Expr& values, Side side,
                  const std::optional<Expr>& sorter) {
  return Operation("SearchSorted", {sorted, values, sorter}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(RealDType({sorted, values}).status());
    if (sorted.rank() != 1) {
      return Invalid("needs a vector to search, not ", Describe(sorted));
    }
    if (sorter &&
        (sorter->shape() != sorted.shape() || !IsInteger(sorter->dtype()))) {
      return Invalid(Describe(*sorter), " cannot order ", Describe(sorted));
    }
    if (sorted.shape()[0] == 0) {
      return Zeros(values.shape(), DType::kI64, sorted.device());
    }
    const Expr ordered = sorter ? Take(sorted, *sorter) : sorted;
    STRIDA_RETURN_IF_ERROR(ordered.status());
    const auto passes = [&](const Expr& element) {
      return side == Side::kLeft ? Precedes(element, values)
                                 : ~Precedes(values, element);
    };
    const Expr position = Bisect(ordered, values.shape(), passes);
    return position + passes(graph::Gather(ordered, {position}));
  });
}

Expr IsIn(const Expr& x, const Expr& candidates, bool invert) {
  return Operation("IsIn", {x, candidates}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(ArithmeticDType({x, candidates}).status());
    if (candidates.rank() == 0)
      return invert ? x != candidates : x == candidates;
    if (candidates.shape().num_elements() == 0) {
      return Full(x.shape(), invert, DType::kBool, candidates.device());
    }
    const Expr flat = Flatten(candidates);
    const Expr sorted = IsComplex(flat.dtype())
                            ? graph::Gather(flat, {AscendingOrder(flat)})
                            : Sort(flat);
    const Expr position = Bisect(sorted, x.shape(), [&](const Expr& element) {
      return Precedes(element, x);
    });
    const Expr nearest = graph::Gather(sorted, {position});
    return invert ? nearest != x : nearest == x;
  });
}

}  // namespace strida
