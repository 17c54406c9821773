// Activations, softmax and dropout.

#include <cstdint>

#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

// A formula of the first input, which rounds to that input's dtype once.
template <Expr (*kFormula)(Call&, const Expr&)>
Outputs Activate(Call& call) {
  return AsType(kFormula(call, Widen(call[0])), call[0].dtype());
}

Expr Celu(Call& call, const Expr& x) {
  const double alpha = call.Float("alpha", 1);
  return Relu(x) + Minimum(alpha * Expm1(x / alpha), 0);
}

Expr Elu(Call& call, const Expr& x) {
  return Where(x < 0, call.Float("alpha", 1) * Expm1(x), x);
}

Expr Selu(Call& call, const Expr& x) {
  return call.Float("gamma", 1.0507009873554805) *
         Where(x > 0, x, call.Float("alpha", 1.6732632423543772) * Expm1(x));
}

Expr AnyGelu(Call& call, const Expr& x) {
  return Gelu(x, call.Choice("approximate", {"none", "tanh"}) == 0
                     ? GeluApproximation::kNone
                     : GeluApproximation::kTanh);
}

Expr HardSigmoid(Call& call, const Expr& x) {
  return Clip(x * call.Float("alpha", 0.2) + call.Float("beta", 0.5), 0, 1);
}

Expr HardSwish(Call&, const Expr& x) { return x * Clip(x / 6 + 0.5, 0, 1); }

Expr LeakyRelu(Call& call, const Expr& x) {
  return Where(x < 0, x * call.Float("alpha", 0.01), x);
}

Expr PRelu(Call& call, const Expr& x) { return Where(x < 0, x * call[1], x); }
Expr PlainRelu(Call&, const Expr& x) { return Relu(x); }
Expr PlainSigmoid(Call&, const Expr& x) { return Sigmoid(x); }
Expr Softplus(Call&, const Expr& x) { return LogAddExp(x, 0); }
Expr Mish(Call& call, const Expr& x) { return x * Tanh(Softplus(call, x)); }
Expr PlainSoftsign(Call&, const Expr& x) { return Softsign(x); }

Expr Shrink(Call& call, const Expr& x) {
  const double bias = call.Float("bias", 0);
  const double lambda = call.Float("lambd", 0.5);
  return Where(x < -lambda, x + bias, Where(x > lambda, x - bias, 0));
}

Expr Swish(Call& call, const Expr& x) {
  return x * Sigmoid(x * call.Float("alpha", 1));
}

// The activation of the first input, times the second.
template <Expr (*kFormula)(Call&, const Expr&)>
Expr Gated(Call& call, const Expr& x) {
  if (x.shape() != call[1].shape()) {
    return Invalid("the shapes ", x.shape(), " and ", call[1].shape(),
                   " differ");
  }
  return kFormula(call, x) * Widen(call[1]);
}

Expr ThresholdedRelu(Call& call, const Expr& x) {
  return Where(x > call.Float("alpha", 1), x, 0);
}

Expr Hardmax(const Expr& x, int64_t axis) {
  if (x.shape().num_elements() == 0) return Softmax(x, axis);
  const Expr first = ArgMax(x, axis, /*keepdims=*/true);
  return PutAlongAxis(ZerosLike(x), first, OnesLike(first, x.dtype()), axis);
}

// Before opset 13 the axis and all after it count as one.
template <Expr (*kFunction)(const Expr&, int64_t)>
Outputs OverAxis(Call& call) {
  const Expr x = call[0];
  if (call.opset() >= 13) return kFunction(x, call.Int("axis", -1));
  const int axis = call.Axis(call.Int("axis", 1), x.rank());
  if (axis == x.rank() - 1) return kFunction(x, axis);
  return Reshape(kFunction(Flatten(x, axis), 1), x.shape());
}

Outputs Dropout(Call& call) {
  const Expr x = call[0];
  const double ratio = call.ReadInt(2) != 0 ? call.ReadFloat(1, 0.5) : 0;
  if (ratio == 0) {
    // The mask was of the input's dtype at first.
    return {x, OnesLike(x, call.opset() < 10 ? x.dtype() : DType::kBool)};
  }
  if (!(ratio > 0 && ratio < 1)) return Invalid("the ratio is ", ratio);
  STRIDA_ASSIGN_OR_RETURN(const uint64_t seed, call.Seed());
  const Expr kept =
      RandomUniform(x.shape(), DType::kF32, call.device(), seed) >= ratio;
  return {AsType(Where(kept, Widen(x) / (1 - ratio), 0), x.dtype()), kept};
}

constexpr Operator kOperators[] = {
    {"Celu", 12, 1, 1, "alpha", Activate<Celu>},
    {"Dropout", 7, 1, 3, "ratio seed", Dropout, kSteeredBy<1, 2>},
    {"Elu", 6, 1, 1, "alpha", Activate<Elu>},
    {"GeGLU", 29, 2, 2, "approximate", Activate<Gated<AnyGelu>>},
    {"Gelu", 20, 1, 1, "approximate", Activate<AnyGelu>},
    {"HardSigmoid", 6, 1, 1, "alpha beta", Activate<HardSigmoid>},
    {"HardSwish", 14, 1, 1, "", Activate<HardSwish>},
    {"Hardmax", 1, 1, 1, "axis", OverAxis<Hardmax>},
    {"LeakyRelu", 6, 1, 1, "alpha", Activate<LeakyRelu>},
    {"LogSoftmax", 1, 1, 1, "axis", OverAxis<LogSoftmax>},
    {"Mish", 18, 1, 1, "", Activate<Mish>},
    {"PRelu", 7, 2, 2, "", Activate<PRelu>},
    {"Relu", 6, 1, 1, "", Activate<PlainRelu>},
    {"Selu", 6, 1, 1, "alpha gamma", Activate<Selu>},
    {"Shrink", 9, 1, 1, "bias lambd", Activate<Shrink>},
    {"Sigmoid", 6, 1, 1, "", Activate<PlainSigmoid>},
    {"Softmax", 1, 1, 1, "axis", OverAxis<Softmax>},
    {"Softplus", 1, 1, 1, "", Activate<Softplus>},
    {"Softsign", 1, 1, 1, "", Activate<PlainSoftsign>},
    {"SwiGLU", 28, 2, 2, "alpha", Activate<Gated<Swish>>},
    {"Swish", 24, 1, 1, "alpha", Activate<Swish>},
    {"ThresholdedRelu", 10, 1, 1, "alpha", Activate<ThresholdedRelu>},
};

}  // namespace

Family ActivationOperators() { return kOperators; }

}  // namespace strida::onnx::internal
