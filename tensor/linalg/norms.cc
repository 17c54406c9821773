#include "strida/tensor/linalg/norms.h"

#include <cmath>
#include <cstdint>
#include <limits>
#include <tuple>

#include "absl/algorithm/container.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/backward.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/linalg/spectral.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"

namespace strida::linalg {
namespace {

using formula::Term;
using graph::Op;
using graph::Reduction;
using internal::ArithmeticDType;
using internal::AxesExcept;
using internal::AxesOf;
using internal::AxisRange;
using internal::Cast;
using internal::CheckRankAtLeast;
using internal::ComputeDType;
using internal::CountAlong;
using internal::Extents;
using internal::Invalid;
using internal::IsIntegral;
using internal::Operation;
using internal::PartDType;

constexpr double kInf = std::numeric_limits<double>::infinity();

// Inputs: an f32 or f64, or for order 2 perhaps a complex number's parts.
struct NormAttributes {
  auto Fields() { return std::tie(axes, order); }
  Dims axes;
  double order;
};

Shape KeptShape(const Expr& x, const Dims& axes) {
  Dims dims = x.shape().dims();
  for (const int64_t axis : axes) dims[axis] = 1;
  return dims;
}

// Leaves `axes` with an extent of 1.
Term Fold(Reduction reduction, const Term& x, const Dims& axes) {
  if (!x.ok() || axes.empty()) return x;
  return Term(
      graph::Reshape(graph::Reduce(reduction, x, axes), KeptShape(x, axes)));
}

// Scales by a power of two, which changes no bit of a result that the plain
// formula would get right.
Term Euclidean(const graph::Node& call, const Dims& axes) {
  const bool is_complex = call.inputs.size() == 2;
  const Term re(call.inputs.front());
  const Term im(call.inputs.back());
  const Term largest =
      Fold(Reduction::kMaximum,
           is_complex ? Maximum(formula::Abs(re), formula::Abs(im))
                      : formula::Abs(re),
           axes);
  const bool is_f32 = call.dtype == DType::kF32;
  const int fraction_bits = is_f32 ? 23 : 52;
  const int bias = is_f32 ? 127 : 1023;
  const Term bits(graph::Bitcast(largest, is_f32 ? DType::kU32 : DType::kU64));
  // Both the power and its reciprocal are normal numbers.
  const Term exponent =
      Minimum(Maximum(bits >> fraction_bits, 1), 2 * bias - 1);
  const auto power = [&](const Term& biased) {
    return Term(graph::Bitcast(biased << fraction_bits, call.dtype));
  };
  const auto square = [&](const Term& part) {
    const Term scaled = part * power(2 * bias - exponent);
    return scaled * scaled;
  };
  return Sqrt(Fold(Reduction::kSum,
                   is_complex ? square(re) + square(im) : square(re), axes)) *
         power(exponent);
}

Term OfMagnitudes(const Term& x, const Dims& axes, double order) {
  if (order == 0) {
    const Term count = Fold(Reduction::kSum, As(x != 0, DType::kI64), axes);
    return As(count, x.dtype());
  }
  if (order == 1) return Fold(Reduction::kSum, x, axes);
  Term extreme =
      Fold(order > 0 ? Reduction::kMaximum : Reduction::kMinimum, x, axes);
  if (std::isinf(order)) return extreme;
  const auto plain = [&](const Term& y) {
    return Apply(Op::kPow,
                 Fold(Reduction::kSum, Apply(Op::kPow, y, order), axes),
                 1 / order);
  };
  // Such powers stay in range, while the ratios of elements might not.
  if (std::abs(order) < 1) return plain(x);
  const Term scale = Select((extreme > 0) & (extreme < kInf), extreme, 1);
  return plain(x / scale) * scale;
}

Expr Decompose(const graph::Node& call) {
  const auto [axes, order] = call.Get<NormAttributes>();
  return graph::Reshape(
      order == 2
          ? Euclidean(call, axes)
          : OfMagnitudes(formula::Abs(Term(call.inputs[0])), axes, order),
      call.shape);
}

// It is 0 by an element of 0, and where the norm is 0.
graph::Cotangents Gradient(const graph::Backward& backward) {
  const auto [axes, order] = backward.node().Get<NormAttributes>();
  const Shape kept = KeptShape(backward.input(0), axes);
  const Term norm(graph::Reshape(backward.value, kept));
  const Term g(graph::Reshape(backward.cotangent(), kept));
  graph::Cotangents cotangents;
  if (order == 0) return cotangents;
  for (const Expr& part : backward.node().inputs) {
    const Term x(part), size = formula::Abs(x);
    const Term ratio = x / Select(norm == 0, 1, norm);
    const Term sign = As(x > 0, x.dtype()) - As(x < 0, x.dtype());
    if (order == 2) {
      cotangents.emplace_back(g * ratio);
    } else if (std::isinf(order)) {
      const Term ties = As(size == norm, x.dtype());
      cotangents.emplace_back(g / Fold(Reduction::kSum, ties, axes) * ties *
                              sign);
    } else {
      const Term power =
          Apply(Op::kPow, Select(x == 0, 1, formula::Abs(ratio)), order - 1);
      cotangents.emplace_back(Select(norm == 0, 0, g * sign * power));
    }
  }
  return cotangents;
}

constexpr graph::Operation kVectorNorm = {"VectorNorm", Decompose, Gradient};

// The norm of `x`, which is f32, f64, c64 or c128, without its checked `axes`.
Expr Norm(const Expr& x, const Dims& axes, double order) {
  if (!x.ok()) return x;
  const DType real = PartDType(x.dtype());
  const Shape shape = Extents(x, AxesExcept(x.rank(), axes));
  if (CountAlong(x, axes) == 0) {
    if (order == -kInf) {
      return Invalid("there is no least norm over an empty axis");
    }
    return graph::Fill(graph::Literal(order < 0 ? kInf : 0, real), shape,
                       x.device());
  }
  graph::Operands inputs = {x};
  if (IsComplex(x.dtype())) {
    inputs = order == 2
                 ? graph::Operands{graph::RealPart(x), graph::ImagPart(x)}
                 : graph::Operands{Abs(x)};
  }
  return graph::MakeCall(kVectorNorm, graph::Kind::kCall, real, shape, inputs,
                         graph::Encode(NormAttributes{axes, order}));
}

// Calls `norm` on `x` in the dtype that it computes in, and rounds once.
template <typename Compute>
Expr Widening(const Expr& x, const Dims& axes, bool keepdims, Compute norm) {
  STRIDA_ASSIGN_OR_RETURN(DType dtype, ArithmeticDType({x}));
  if (IsIntegral(dtype)) dtype = DType::kF64;
  Expr result = Cast(norm(Cast(x, ComputeDType(dtype))), PartDType(dtype));
  return keepdims ? graph::Reshape(result, KeptShape(x, axes)) : result;
}

Expr OfMatrices(const Expr& x, MatrixOrder order) {
  using enum MatrixOrder;
  const int64_t rows = x.rank() - 2;
  const int64_t columns = x.rank() - 1;
  const auto of_each = [&](const Expr& values, double outer) {
    return Norm(values, {rows}, outer);
  };
  switch (order) {
    case kFrobenius:
      return Norm(x, {rows, columns}, 2);
    case kNuclear:
      return of_each(SvdVals(x), 1);
    case kOne:
      return of_each(Norm(x, {rows}, 1), kInf);
    case kMinusOne:
      return of_each(Norm(x, {rows}, 1), -kInf);
    case kTwo:
      return of_each(SvdVals(x), kInf);
    case kMinusTwo:
      return of_each(SvdVals(x), -kInf);
    case kInfinity:
      return of_each(Norm(x, {columns}, 1), kInf);
    case kMinusInfinity:
      return of_each(Norm(x, {columns}, 1), -kInf);
  }
  return Invalid("there is no order ", static_cast<int>(order));
}

}  // namespace

Expr VectorNorm(const Expr& x, const VectorNormOptions& options) {
  return Operation(kVectorNorm.name, {x}, [&]() -> Expr {
    if (std::isnan(options.order)) return Invalid("the order is NaN");
    STRIDA_ASSIGN_OR_RETURN(Dims axes, AxesOf(x, options.axes));
    absl::c_sort(axes);
    return Widening(x, axes, options.keepdims, [&](const Expr& wide) {
      return Norm(wide, axes, options.order);
    });
  });
}

Expr MatrixNorm(const Expr& x, MatrixOrder order, bool keepdims) {
  return Operation("MatrixNorm", {x}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(CheckRankAtLeast(x, 2));
    return Widening(x, AxisRange(x.rank() - 2, x.rank()), keepdims,
                    [&](const Expr& wide) {
                      return wide.ok() ? OfMatrices(wide, order) : wide;
                    });
  });
}

}  // namespace strida::linalg
