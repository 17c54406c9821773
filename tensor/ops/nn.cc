#include "strida/tensor/ops/nn.h"

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/composites.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/internal/elementwise.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/reduction.h"
#include "strida/tensor/ops/transcendental.h"

namespace strida {
namespace {

using formula::Term;
using internal::Arrange;
using internal::AxisOf;
using internal::AxisRange;
using internal::Call;
using internal::Cast;
using internal::Chain;
using internal::CheckBroadcasts;
using internal::CheckRankAtLeast;
using internal::Describe;
using internal::Extents;
using internal::Flatten;
using internal::FloatDType;
using internal::Invalid;
using internal::kUnitAxis;
using internal::Lift;
using internal::Operands;
using internal::Operation;
using internal::Unary;
using internal::WideDType;
using internal::Widen;

Term Rectified(const Term& x) { return Maximum(x, 0); }
Term Logistic(const Term& x) { return 1 / (1 + Exp(-x)); }
Term SelfGated(const Term& x) { return x / (1 + Exp(-x)); }
Term Softened(const Term& x) { return x / (1 + Abs(x)); }

Expr Exponentials(std::string_view name, const Expr& x, int64_t axis,
                  bool logarithm) {
  return Operation(name, {x}, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const DType dtype, FloatDType({x}));
    STRIDA_ASSIGN_OR_RETURN(const int along, AxisOf(x, axis));
    return graph::Softmax(Cast(x, dtype), along, logarithm);
  });
}

// x * scale + bias, with whichever of them are there.
Expr Affine(Expr x, const std::optional<Expr>& scale,
            const std::optional<Expr>& bias) {
  if (scale) x = x * Cast(*scale, x.dtype());
  return bias ? x + Cast(*bias, x.dtype()) : x;
}

// Over the last axes, which make a `row` that the parameters broadcast to.
Expr NormalizeRows(const Expr& x, const Shape& row,
                   const std::optional<Expr>& scale,
                   const std::optional<Expr>& bias, double epsilon,
                   bool centered) {
  const auto flat =
      [&](const std::optional<Expr>& parameter) -> std::optional<Expr> {
    if (!parameter) return std::nullopt;
    return Flatten(graph::Broadcast(Cast(*parameter, x.dtype()), row));
  };
  const Shape rows = Chain(
      {Extents(x, AxisRange(0, x.rank() - row.rank())), {row.num_elements()}});
  return graph::Reshape(
      graph::NormalizeRows(graph::Reshape(x, rows), flat(scale), flat(bias),
                           epsilon, centered),
      x.shape());
}

absl::Status CheckEpsilon(double epsilon) {
  if (epsilon >= 0) return absl::OkStatus();
  return Invalid("epsilon is ", epsilon, ", not 0 or more");
}

Expr Normalization(std::string_view name, const Expr& x,
                   const std::optional<Expr>& scale,
                   const std::optional<Expr>& bias, const NormOptions& options,
                   bool centered) {
  return Operation(name, {x, scale, bias}, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const DType dtype, FloatDType({x, scale, bias}));
    STRIDA_ASSIGN_OR_RETURN(const int first, AxisOf(x, options.axis));
    STRIDA_RETURN_IF_ERROR(CheckEpsilon(options.epsilon));
    if (scale)
      STRIDA_RETURN_IF_ERROR(CheckBroadcasts("scale", *scale, x.shape()));
    if (bias) STRIDA_RETURN_IF_ERROR(CheckBroadcasts("bias", *bias, x.shape()));
    Expr input = Cast(x, dtype);
    if (x.shape().num_elements() == 0) return input;
    const Shape row = Extents(x, AxisRange(first, x.rank()));
    if ((!scale || scale->rank() <= row.rank()) &&
        (!bias || bias->rank() <= row.rank())) {
      return NormalizeRows(input, row, scale, bias, options.epsilon, centered);
    }
    const Expr normalized =
        NormalizeRows(Widen(input), row, {}, {}, options.epsilon, centered);
    return Cast(Affine(normalized, scale, bias), dtype);
  });
}

}  // namespace

Expr Relu(const Expr& x) {
  static constexpr Unary kRow = {
      .name = "Relu", .integer = Rectified, .real = Rectified};
  return Call(kRow, x);
}

Expr Sigmoid(const Expr& x) {
  static constexpr Unary kRow = {
      .name = "Sigmoid", .lift = Lift::kToFloat, .real = Logistic};
  return Call(kRow, x);
}

Expr Silu(const Expr& x) {
  static constexpr Unary kRow = {
      .name = "Silu", .lift = Lift::kToFloat, .real = SelfGated};
  return Call(kRow, x);
}

Expr Softsign(const Expr& x) {
  return Call({.name = "Softsign", .lift = Lift::kToFloat, .real = Softened},
              x);
}

Expr Gelu(const Expr& x, GeluApproximation approximation) {
  const bool exact = approximation == GeluApproximation::kNone;
  return Call({.name = "Gelu",
               .lift = Lift::kToFloat,
               .real = exact ? graph::ExactGelu : graph::TanhGelu},
              x);
}

Expr Softmax(const Expr& x, int64_t axis) {
  return Exponentials("Softmax", x, axis, /*logarithm=*/false);
}

Expr LogSoftmax(const Expr& x, int64_t axis) {
  return Exponentials("LogSoftmax", x, axis, /*logarithm=*/true);
}

Expr LayerNorm(const Expr& x, const std::optional<Expr>& scale,
               const std::optional<Expr>& bias, const NormOptions& options) {
  return Normalization("LayerNorm", x, scale, bias, options, /*centered=*/true);
}

Expr RmsNorm(const Expr& x, const std::optional<Expr>& scale,
             const NormOptions& options) {
  return Normalization("RmsNorm", x, scale, {}, options, /*centered=*/false);
}

Expr BatchNorm(const Expr& x, const Expr& mean, const Expr& variance,
               const std::optional<Expr>& scale,
               const std::optional<Expr>& bias,
               const BatchNormOptions& options) {
  const Operands operands = {x, mean, variance, scale, bias};
  return Operation("BatchNorm", operands, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const DType dtype, FloatDType(operands));
    STRIDA_RETURN_IF_ERROR(CheckRankAtLeast(x, 2));
    STRIDA_RETURN_IF_ERROR(CheckEpsilon(options.epsilon));
    for (const Expr* parameter : Operands{mean, variance, scale, bias}) {
      if (parameter->shape() != Shape(x.shape()[1])) {
        return Invalid(Describe(*parameter), " does not match the channels of ",
                       Describe(x));
      }
    }
    const auto wide = [&](const Expr& operand) {
      return Cast(operand, WideDType(dtype));
    };
    const Dims channel = Chain({{0}, Dims(x.rank() - 2, kUnitAxis)});
    const Expr gain =
        Affine(1 / Sqrt(wide(variance) + options.epsilon), scale, {});
    Expr result =
        (wide(x) - wide(Arrange(mean, channel))) * Arrange(gain, channel);
    if (bias) result = result + wide(Arrange(*bias, channel));
    return Cast(result, dtype);
  });
}

BatchNormResult TrainingBatchNorm(const Expr& x, const Expr& mean,
                                  const Expr& variance,
                                  const std::optional<Expr>& scale,
                                  const std::optional<Expr>& bias,
                                  const BatchNormOptions& options) {
  // This checks the operands, and gives the output's type.
  const Expr inferred = BatchNorm(x, mean, variance, scale, bias, options);
  if (!inferred.ok()) return {inferred, inferred, inferred};
  const Dims axes = internal::AxesExcept(x.rank(), {1});
  const auto count = static_cast<double>(internal::CountAlong(x, axes));
  if (count < 2) {
    const Expr error = Invalid("TrainingBatchNorm: ", Describe(x),
                               " has under two values for each channel");
    return {error, error, error};
  }
  const Expr wide = Widen(Cast(x, inferred.dtype()));
  const Expr center = Mean(wide, axes, /*keepdims=*/true);
  const Expr distance = wide - center;
  const Expr spread = Mean(Square(distance), axes);
  const Dims channel = Chain({{0}, Dims(x.rank() - 2, kUnitAxis)});
  Expr output =
      distance *
      Arrange(Affine(1 / Sqrt(spread + options.epsilon), scale, {}), channel);
  if (bias) output = output + Cast(Arrange(*bias, channel), wide.dtype());
  const auto moved = [&](const Expr& running, const Expr& batch) {
    return Cast(Cast(running, wide.dtype()) * (1 - options.momentum) +
                    batch * options.momentum,
                internal::ToFloat(running.dtype()));
  };
  return {Cast(output, inferred.dtype()), moved(mean, Flatten(center)),
          moved(variance, spread * (count / (count - 1)))};
}

}  // namespace strida
