// Operators on quantized bytes.

#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/strip.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/microsoft/table.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/recurrent.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

Expr Scale(Call& call, int input) { return Reshape(call[input], {}); }

// What the bytes of an input stand for. Their scale and zero point follow it.
Expr Values(Call& call, int input) {
  return Centered(call, call[input], input + 2, 0, DType::kF32) *
         Scale(call, input + 1);
}

// `y` in steps of the input `scale`, which its zero point follows.
Expr Bytes(Call& call, const Expr& y, int scale, DType dtype) {
  std::optional<Expr> zero;
  if (!call.IsZero(scale + 1)) zero = Scale(call, scale + 1);
  return Saturate(y / Scale(call, scale), zero, dtype);
}

template <Expr (*kFunction)(const Expr&, const Expr&)>
Outputs Binary(Call& call) {
  return Bytes(call, kFunction(Values(call, 0), Values(call, 3)), 6,
               call[0].dtype());
}

// The default domain's operator of the same name, less its "QLinear".
Outputs Unary(Call& call) {
  const Expr x = Values(call, 0);
  const bool moves = call.Flag("channels_last");
  const Expr y = call.Apply(
      *FindOperator(absl::StripPrefix(call.node().op->name, "QLinear")),
      call.Int("opset", kMaxOpset), {call.Keep(moves ? MoveAxis(x, -1, 1) : x)},
      call.node().attributes);
  return Bytes(call, moves ? MoveAxis(y, 1, -1) : y, 3, call[0].dtype());
}

Outputs Choose(Call& call) {
  return Bytes(call, Where(call[0], Values(call, 1), Values(call, 4)), 7,
               call[1].dtype());
}

Outputs Join(Call& call) {
  if (call.num_inputs() % 3 != 2)
    return Invalid("each tensor needs a scale and a zero point");
  std::vector<Expr> parts;
  for (int i = 2; i < call.num_inputs(); i += 3)
    parts.push_back(Bytes(call, Values(call, i), 0, call[1].dtype()));
  return JoinAlong(std::move(parts), call.Int("axis"));
}

Outputs IntegerGemm(Call& call) {
  const Expr a = call.Flag("transA") ? Transpose(call[0]) : call[0];
  const Expr b = call.Flag("transB") ? call.Transposed(3) : call[3];
  if (a.rank() != 2 || b.rank() != 2)
    return Invalid("A and B must be matrices");
  Expr sums = MatMul(Centered(call, a, 2, -2), Centered(call, b, 5, -1));
  if (call.Has(6)) sums = sums + BroadcastTo(call[6], sums.shape());
  const Expr scale = call.Float("alpha", 1) * Scale(call, 1) * call[4];
  if (!call.Has(7)) return AsType(sums, DType::kF32) * scale;
  return Saturate(AsType(sums, DType::kF32) * (scale / Scale(call, 7)),
                  Scale(call, 8), call[8].dtype());
}

// `steps` by input 1 less its zero points, times `scale`, plus any bias.
Expr ScaledProduct(Call& call, const Expr& steps, int zero_points,
                   const Expr& scale) {
  const Expr sums = MatMul(steps, Centered(call, call[1], zero_points, -1));
  const Expr y = AsType(sums, DType::kF32) * scale;
  return call.Has(zero_points + 1) ? y + Widen(call[zero_points + 1]) : y;
}

Outputs ProductToFloat(Call& call) {
  return AsType(ScaledProduct(call, Centered(call, call[0], 4, -2), 5,
                              Widen(call[2]) * Widen(call[3])),
                call[2].dtype());
}

Outputs DynamicProduct(Call& call) {
  const DynamicBytes a(call[0]);
  return ScaledProduct(call, a.Steps(), 3, a.scale * call[2]);
}

// The whole input is quantized at once, and the state at each step.
Outputs DynamicLstm(Call& call) {
  const auto multiply = [&](const Expr& x, const Expr& matrix, int input,
                            int direction) {
    const int scales = input == 1 ? 8 : 10;
    Expr weights = AsType(matrix, DType::kI32);
    if (!call.IsZero(scales + 1))
      weights =
          weights - AsType(Slice(call[scales + 1], {direction}), DType::kI32);
    const DynamicBytes bytes(x);
    return AsType(MatMul(bytes.Steps(), weights), DType::kF32) *
           (bytes.scale * Slice(call[scales], {direction}));
  };
  return RunLstm(call, {call[1], call[2], multiply, {10, 11}});
}

constexpr Operator kOperators[] = {
    {"DynamicQuantizeLSTM", 1, 12, 12,
     "activation_alpha activation_beta activations clip direction hidden_size "
     "input_forget",
     DynamicLstm, kRunsAlone},
    {"DynamicQuantizeMatMul", 1, 3, 5, "", DynamicProduct, kMultipliesBy<1>},
    {"MatMulIntegerToFloat", 1, 4, 7, "", ProductToFloat, kMultipliesBy<1>},
    {"QGemm", 1, 6, 9, "alpha transA transB", IntegerGemm, kMultipliesBy<3>},
    {"QLinearAdd", 1, 7, 8, "", Binary<Add>},
    {"QLinearAveragePool", 1, 4, 5,
     "auto_pad ceil_mode channels_last count_include_pad kernel_shape! pads "
     "strides",
     Unary},
    {"QLinearConcat", 1, 5, kAnyCount, "axis!", Join},
    {"QLinearGlobalAveragePool", 1, 5, 5, "channels_last", Unary},
    {"QLinearLeakyRelu", 1, 4, 5, "alpha", Unary},
    {"QLinearMul", 1, 7, 8, "", Binary<Multiply>},
    {"QLinearSigmoid", 1, 4, 5, "", Unary},
    {"QLinearSoftmax", 1, 5, 5, "axis opset!", Unary},
    {"QLinearWhere", 1, 9, 9, "", Choose},
};

}  // namespace

Family MicrosoftIntegerOperators() { return kOperators; }

}  // namespace strida::onnx::internal
