// The products and convolutions of quantized integers.

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

Expr IntegerProduct(Call& call, int a, int a_zero, int b, int b_zero) {
  return MatMul(Centered(call, call[a], a_zero, -2),
                Centered(call, call[b], b_zero, -1));
}

Expr IntegerConvolution(Call& call, int x, int x_zero, int w, int w_zero,
                        DType dtype = DType::kI32) {
  return Convolve(call, Centered(call, call[x], x_zero, 1, dtype),
                  Centered(call, call[w], w_zero, 0, dtype), {});
}

Outputs MatMulInteger(Call& call) { return IntegerProduct(call, 0, 2, 1, 3); }
Outputs ConvInteger(Call& call) { return IntegerConvolution(call, 0, 2, 1, 3); }

// Scales the sums of a QLinear operator to its output.
Expr Requantize(Call& call, const Expr& sums, const Expr& input_scale) {
  const Expr scale = AsType(input_scale / call[6], DType::kF32);
  return Saturate(AsType(sums, DType::kF32) * scale, call[7], call[7].dtype());
}

Outputs QLinearMatMul(Call& call) {
  if (!IsInteger(call[0].dtype()) || !IsInteger(call[3].dtype())) {
    return absl::UnimplementedError("float8 operands are not supported");
  }
  const Expr rows = call[1].rank() == 1 ? ExpandDims(call[1], 1) : call[1];
  return Requantize(call, IntegerProduct(call, 0, 2, 3, 5),
                    Widen(rows) * call[4]);
}

Outputs QLinearConv(Call& call) {
  Expr sums = IntegerConvolution(call, 0, 2, 3, 5);
  if (call.Has(8)) sums = sums + AlongAxis(call[8], 1, sums.rank());
  return Requantize(call, sums,
                    Widen(call[1]) * AlongAxis(call[4], 1, sums.rank()));
}

constexpr std::string_view kWindow =
    "auto_pad dilations group kernel_shape pads strides";

constexpr Operator kOperators[] = {
    {"ConvInteger", 10, 2, 4, kWindow, ConvInteger, kIsProduct},
    {"MatMulInteger", 10, 2, 4, "", MatMulInteger, kMultipliesBy<1>},
    {"QLinearConv", 10, 8, 9, kWindow, QLinearConv},
    {"QLinearMatMul", 10, 8, 8, "", QLinearMatMul, kMultipliesBy<3>},
};

// ---- The forms of table.h ----

// A float operator's sums must not wrap.
DType SumsOf(int64_t terms) {
  return terms <= INT32_MAX / (255 * 255) ? DType::kI32 : DType::kF32;
}

Expr ScaledProduct(Call& call, const Expr& a, const Expr& b) {
  const DType dtype = SumsOf(call.Dim(a, -1));
  const Expr sums =
      MatMul(Centered(call, a, 3, -2, dtype), Centered(call, b, 4, -1, dtype));
  return AsType(sums, DType::kF32) * call[5];
}

Outputs ByteMatMul(Call& call) { return ScaledProduct(call, call[0], call[1]); }

Outputs ByteGemm(Call& call) {
  return GeneralProduct(call, [&](const Expr& a, const Expr& b) {
    return ScaledProduct(call, a, b);
  });
}

Outputs ByteConv(Call& call) {
  const Expr sums =
      IntegerConvolution(call, 0, 3, 1, 4, SumsOf(CountFrom(call[1], 1)));
  STRIDA_RETURN_IF_ERROR(sums.status());
  const Expr y = AsType(sums, DType::kF32) * AlongAxis(call[5], 1, sums.rank());
  if (!call.Has(2)) return y;
  if (call[2].shape() != Shape(sums.shape()[1])) {
    return Invalid("a bias of shape ", call[2].shape(), " does not match ",
                   sums.shape()[1], " output channels");
  }
  return y + AlongAxis(call[2], 1, sums.rank());
}

Outputs ScaledMatMulInteger(Call& call) {
  return AsType(IntegerProduct(call, 0, 2, 1, 3), DType::kF32) *
         (call[4] * call[5]);
}

constexpr Operator kForms[] = {
    {"Conv", 0, 6, 6, "", ByteConv, kIsProduct},
    {"Gemm", 0, 6, 6, "", ByteGemm, kMultipliesBy<1>},
    {"MatMul", 0, 6, 6, "", ByteMatMul, kMultipliesBy<1>},
    {"MatMulInteger", 0, 6, 6, "", ScaledMatMulInteger, kMultipliesBy<1>},
};

}  // namespace

Family IntegerProductOperators() { return kOperators; }
Family ScaledIntegerForms() { return kForms; }

}  // namespace strida::onnx::internal
