#include "strida/tensor/ops/reduction.h"

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/axes.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/internal/elementwise.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/logic.h"
#include "strida/tensor/ops/manipulation.h"

namespace strida {
namespace {

using graph::Reduction;
using internal::Along;
using internal::AlongAxisOrFlat;
using internal::ArithmeticDType;
using internal::Arrange;
using internal::AxesExcept;
using internal::AxesOf;
using internal::AxisOf;
using internal::Bordered;
using internal::Cast;
using internal::CastScalar;
using internal::Chain;
using internal::CountAlong;
using internal::Describe;
using internal::Extents;
using internal::Invalid;
using internal::IsIntegral;
using internal::Operands;
using internal::Operation;
using internal::PartDType;
using internal::RealDType;
using internal::SliceAxis;
using internal::Truth;
using internal::WideDType;
using internal::Widen;
using internal::WithExtent;

// Builds a result without the checked `axes`.
using Reducer = absl::FunctionRef<Expr(const Dims& axes)>;

Shape KeptShape(const Expr& x, const Dims& axes) {
  Dims dims = x.shape().dims();
  for (const int64_t axis : axes) dims[axis] = 1;
  return dims;
}

Expr Reducing(std::string_view name, const Expr& x, const Axes& axes,
              bool keepdims, Reducer reduce) {
  return Operation(name, {x}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(ArithmeticDType({x}).status());
    STRIDA_ASSIGN_OR_RETURN(Dims reduced, AxesOf(x, axes));
    absl::c_sort(reduced);
    Expr result = reduce(reduced);
    return keepdims ? graph::Reshape(result, KeptShape(x, reduced)) : result;
  });
}

// `value` in the shape that reducing `axes` of `x` leaves.
Expr Everywhere(const Scalar& value, DType dtype, const Expr& x,
                const Dims& axes) {
  return graph::Fill(CastScalar(value, dtype),
                     Extents(x, AxesExcept(x.rank(), axes)), x.device());
}

// Multiplies halves until one element is left.
Expr ComplexProduct(const Expr& z, const Dims& axes) {
  const Dims kept = AxesExcept(z.rank(), axes);
  int64_t count = CountAlong(z, axes);
  if (count == 0) return Everywhere(1, z.dtype(), z, axes);
  Expr factors = graph::Reshape(Arrange(z, Chain({axes, kept})),
                                Chain({{count}, Extents(z, kept)}));
  for (; count > 1; count -= count / 2) {
    const int64_t half = count / 2;
    Expr pairs = SliceAxis(factors, 0, Range(0, half)) *
                 SliceAxis(factors, 0, Range(half, 2 * half));
    factors =
        count % 2 == 0
            ? pairs
            : graph::Join({pairs, SliceAxis(factors, 0, Range(-1, {}))}, 0);
  }
  return graph::Reshape(factors, Extents(z, kept));
}

// Doubles the reach of every element until it covers the axis.
Expr ComplexRunningProduct(Expr z, int axis) {
  const int64_t count = z.shape()[axis];
  for (int64_t reach = 1; reach < count; reach *= 2) {
    z = graph::Join({SliceAxis(z, axis, Range(0, reach)),
                     SliceAxis(z, axis, Range(0, -reach)) *
                         SliceAxis(z, axis, Range(reach, {}))},
                    axis);
  }
  return z;
}

// Among bools, adding is `or` and multiplying is `and`.
Reduction Among(DType dtype, Reduction reduction) {
  if (dtype != DType::kBool) return reduction;
  if (reduction == Reduction::kSum) return Reduction::kMaximum;
  return reduction == Reduction::kProduct ? Reduction::kMinimum : reduction;
}

// The sum or product in x's WideDType.
Expr Fold(Reduction reduction, const Expr& x, const Dims& axes) {
  if (!x.ok() || axes.empty()) return Widen(x);
  if (CountAlong(x, axes) == 0) {
    return Everywhere(reduction == Reduction::kProduct, WideDType(x.dtype()), x,
                      axes);
  }
  if (!IsComplex(x.dtype())) {
    return graph::Reduce(Among(x.dtype(), reduction), Widen(x), axes);
  }
  if (reduction == Reduction::kProduct) return ComplexProduct(x, axes);
  return graph::MakeComplex(Fold(reduction, graph::RealPart(x), axes),
                            Fold(reduction, graph::ImagPart(x), axes));
}

// The running sum or product in x's WideDType.
Expr Running(Reduction reduction, const Expr& x, int axis) {
  if (!IsComplex(x.dtype())) {
    return graph::Scan(Among(x.dtype(), reduction), Widen(x), axis);
  }
  if (reduction == Reduction::kProduct) return ComplexRunningProduct(x, axis);
  return graph::MakeComplex(Running(reduction, graph::RealPart(x), axis),
                            Running(reduction, graph::ImagPart(x), axis));
}

// `x` in the dtype of its sums and products.
Expr Accumulating(const Expr& x, std::optional<DType> requested) {
  if (requested && IsStorageOnly(*requested)) {
    return Invalid("cannot accumulate ", Describe(x), " in storage-only ",
                   *requested);
  }
  DType dtype = x.dtype();
  if (IsIntegral(dtype)) {
    dtype = KindOf(dtype) == DTypeKind::kUnsigned ? DType::kU64 : DType::kI64;
  }
  return Cast(x, requested.value_or(dtype));
}

// Half the width is twice the speed, and needs no i64 arithmetic in the loop.
bool SumFitsInI32(const Expr& x, const Dims& axes) {
  return IsIntegral(x.dtype()) && SizeOf(x.dtype()) <= 2 &&
         CountAlong(x, axes) <= INT32_MAX >> BitWidth(x.dtype());
}

Expr Total(std::string_view name, Reduction reduction, const Expr& x,
           const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  return Reducing(name, x, axes, keepdims, [&](const Dims& reduced) {
    const Expr terms = Accumulating(x, dtype);
    const bool sums_in_i32 = reduction == Reduction::kSum && terms.ok() &&
                             IsInteger(terms.dtype()) &&
                             SumFitsInI32(x, reduced);
    return Cast(
        Fold(reduction, sums_in_i32 ? Cast(x, DType::kI32) : terms, reduced),
        terms.dtype());
  });
}

Expr Extreme(std::string_view name, Reduction reduction, const Expr& x,
             const Axes& axes, bool keepdims) {
  return Reducing(name, x, axes, keepdims, [&](const Dims& reduced) -> Expr {
    STRIDA_RETURN_IF_ERROR(RealDType({x}).status());
    for (const int64_t axis : reduced) {
      if (x.shape()[axis] == 0) {
        return Invalid("axis ", axis, " of ", Describe(x), " is empty");
      }
    }
    const bool gives_index = reduction == Reduction::kArgMinimum ||
                             reduction == Reduction::kArgMaximum;
    if (reduced.empty()) {
      return gives_index ? Everywhere(0, DType::kI64, x, reduced) : x;
    }
    Expr result = graph::Reduce(reduction, Widen(x), reduced);
    return gives_index ? result : Cast(result, x.dtype());
  });
}

DType MeanDType(const Expr& x) {
  return IsIntegral(x.dtype()) ? DType::kF64 : x.dtype();
}

Expr DecomposeMean(const graph::Node& call) {
  const Expr& x = call.inputs[0];
  const Dims axes = call.Get<graph::ReduceAttributes>().axes;
  return Fold(Reduction::kSum, x, axes) / CountAlong(x, axes);
}

constexpr graph::Operation kMean = {"Mean", DecomposeMean};

// `x` has a wide float or complex dtype, as in the next function.
Expr WideMean(const Expr& x, const Dims& axes) {
  if (!x.ok()) return x;
  if (IsComplex(x.dtype())) {
    return graph::MakeComplex(WideMean(graph::RealPart(x), axes),
                              WideMean(graph::ImagPart(x), axes));
  }
  return graph::MakeCall(
      kMean, graph::Kind::kCall, x.dtype(),
      Extents(x, AxesExcept(x.rank(), axes)), {x},
      graph::Encode(graph::ReduceAttributes{Reduction::kSum, axes}));
}

Expr WideVariance(const Expr& x, const Dims& axes, double correction) {
  if (!x.ok()) return x;
  if (IsComplex(x.dtype())) {
    return WideVariance(graph::RealPart(x), axes, correction) +
           WideVariance(graph::ImagPart(x), axes, correction);
  }
  const Expr distance =
      x - graph::Reshape(WideMean(x, axes), KeptShape(x, axes));
  const double divisor = static_cast<double>(CountAlong(x, axes)) - correction;
  return Fold(Reduction::kSum, distance * distance, axes) /
         (divisor > 0 ? divisor : std::numeric_limits<double>::quiet_NaN());
}

// A formula of its own, since at 0 its gradient is 0.
formula::Term Deviation(const formula::Term& variance) {
  return formula::Sqrt(variance);
}

Expr Spread(std::string_view name, const Expr& x, const Axes& axes,
            bool keepdims, double correction, bool root) {
  return Reducing(name, x, axes, keepdims, [&](const Dims& reduced) {
    const Expr variance =
        WideVariance(Cast(x, WideDType(MeanDType(x))), reduced, correction);
    return Cast(
        root ? internal::Call({.name = "Sqrt", .real = Deviation}, variance)
             : variance,
        PartDType(MeanDType(x)));
  });
}

Expr OfTruths(std::string_view name, Reduction reduction, DType dtype,
              const Expr& x, const Axes& axes, bool keepdims) {
  return Reducing(name, x, axes, keepdims, [&](const Dims& reduced) {
    return Cast(Fold(reduction, Cast(Truth(x), dtype), reduced), dtype);
  });
}

Expr Cumulative(std::string_view name, Reduction reduction, const Expr& x,
                std::optional<int64_t> axis, const CumulativeOptions& options) {
  return Operation(name, {x}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(ArithmeticDType({x}).status());
    if (!axis && x.rank() > 1) return Invalid(Describe(x), " needs an axis");
    STRIDA_ASSIGN_OR_RETURN(const Along along, AlongAxisOrFlat(x, axis));
    const Expr terms = Accumulating(along.x, options.dtype);
    Expr result = Cast(Running(reduction, terms, along.axis), terms.dtype());
    if (!options.include_initial) return result;
    return Bordered(result, along.axis, 1, 0, reduction == Reduction::kProduct);
  });
}

}  // namespace

Expr Sum(const Expr& x, const Axes& axes, bool keepdims,
         std::optional<DType> dtype) {
  return Total("Sum", Reduction::kSum, x, axes, keepdims, dtype);
}

Expr Prod(const Expr& x, const Axes& axes, bool keepdims,
          std::optional<DType> dtype) {
  return Total("Prod", Reduction::kProduct, x, axes, keepdims, dtype);
}

Expr Min(const Expr& x, const Axes& axes, bool keepdims) {
  return Extreme("Min", Reduction::kMinimum, x, axes, keepdims);
}

Expr Max(const Expr& x, const Axes& axes, bool keepdims) {
  return Extreme("Max", Reduction::kMaximum, x, axes, keepdims);
}

Expr ArgMin(const Expr& x, const Axes& axes, bool keepdims) {
  return Extreme("ArgMin", Reduction::kArgMinimum, x, axes, keepdims);
}

Expr ArgMax(const Expr& x, const Axes& axes, bool keepdims) {
  return Extreme("ArgMax", Reduction::kArgMaximum, x, axes, keepdims);
}

Expr Mean(const Expr& x, const Axes& axes, bool keepdims) {
  return Reducing("Mean", x, axes, keepdims, [&](const Dims& reduced) {
    const DType dtype = MeanDType(x);
    return Cast(WideMean(Cast(x, WideDType(dtype)), reduced), dtype);
  });
}

Expr Var(const Expr& x, const Axes& axes, bool keepdims, double correction) {
  return Spread("Var", x, axes, keepdims, correction, /*root=*/false);
}

Expr Std(const Expr& x, const Axes& axes, bool keepdims, double correction) {
  return Spread("Std", x, axes, keepdims, correction, /*root=*/true);
}

Expr All(const Expr& x, const Axes& axes, bool keepdims) {
  return OfTruths("All", Reduction::kProduct, DType::kBool, x, axes, keepdims);
}

Expr Any(const Expr& x, const Axes& axes, bool keepdims) {
  return OfTruths("Any", Reduction::kSum, DType::kBool, x, axes, keepdims);
}

Expr CountNonzero(const Expr& x, const Axes& axes, bool keepdims) {
  return OfTruths("CountNonzero", Reduction::kSum, DType::kI64, x, axes,
                  keepdims);
}

Expr CumulativeSum(const Expr& x, std::optional<int64_t> axis,
                   const CumulativeOptions& options) {
  return Cumulative("CumulativeSum", Reduction::kSum, x, axis, options);
}

Expr CumulativeProd(const Expr& x, std::optional<int64_t> axis,
                    const CumulativeOptions& options) {
  return Cumulative("CumulativeProd", Reduction::kProduct, x, axis, options);
}

Expr Diff(const Expr& x, int64_t axis, const DiffOptions& options) {
  const Operands operands = {options.prepend, x, options.append};
  return Operation("Diff", operands, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const DType dtype, ArithmeticDType(operands));
    STRIDA_ASSIGN_OR_RETURN(const int along, AxisOf(x, axis));
    if (options.n < 0) return Invalid("n is ", options.n, ", below 0");
    const Shape slice = WithExtent(x.shape(), along, 1);
    std::vector<Expr> parts;
    for (const Expr* operand : operands) {
      const Expr part = Cast(*operand, dtype);
      parts.push_back(part.rank() == 0 ? graph::Fill(part, slice, x.device())
                                       : part);
    }
    Expr result = parts.size() == 1 ? parts[0] : Concat(parts, along);
    if (result.ok() && options.n >= result.shape()[along]) {
      return SliceAxis(result, along, Range(0, 0));
    }
    for (int64_t i = 0; i < options.n && result.ok(); ++i) {
      const Expr later = SliceAxis(result, along, Range(1, {}));
      const Expr earlier = SliceAxis(result, along, Range({}, -1));
      result = dtype == DType::kBool ? later != earlier : later - earlier;
    }
    return result;
  });
}

}  // namespace strida
