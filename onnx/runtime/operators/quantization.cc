// Quantizing, dequantizing, and the products of quantized integers.

#include <cmath>
#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

// A scale or a zero point, for the whole of `x`, an axis or blocks of an axis.
Expr Spread(Call& call, const Expr& parameter, const Expr& x) {
  if (parameter.shape().num_elements() == 1) return Reshape(parameter, {});
  const int axis = call.Axis(call.Int("axis", 1), x.rank());
  const int64_t block = call.Int("block_size");
  if (block < 0) return Invalid("attribute 'block_size' is ", block);
  if (block == 0) return AlongAxis(parameter, axis, x.rank());
  const Expr positions = Arange(call.Dim(x, axis), DType::kI64, call.device());
  return Take(parameter, FloorDivide(positions, block), axis);
}

// Rounds `scaled` to the integer `dtype`, saturating.
Expr Saturate(const Expr& scaled, const Expr& zero_point, DType dtype) {
  const double range = std::ldexp(1.0, BitWidth(dtype));
  const double low = KindOf(dtype) == DTypeKind::kSigned ? -range / 2 : 0;
  const Expr shifted = Round(Widen(scaled)) + AsType(zero_point, DType::kF32);
  return AsType(Clip(shifted, low, low + range - 1), dtype);
}

Outputs Quantize(Call& call) {
  const Expr x = call[0];
  const DType dtype =
      call.Has(2) ? call[2].dtype() : call.Type("output_dtype", DType::kU8);
  // A quotient in f16 would round twice, and miss most values of an i16.
  const DType precision = call.Type("precision", IsStorageOnly(call[1].dtype())
                                                     ? DType::kF32
                                                     : Widen(call[1]).dtype());
  const Expr scaled =
      AsType(x, precision) / AsType(Spread(call, call[1], x), precision);
  const Expr zero_point = call.Has(2) ? Spread(call, call[2], x) : 0;
  if (IsInteger(dtype)) return Saturate(scaled, zero_point, dtype);
  // Only where it is not zero, since adding would turn -0 into 0.
  const Expr shift = AsType(zero_point, DType::kF32);
  const bool adds = dtype == DType::kF4E2M1;
  return CastTo(
      adds ? scaled + shift : Where(shift == 0, scaled, scaled + shift), dtype,
      call.Flag("saturate", true));
}

Outputs Dequantize(Call& call) {
  const Expr x = call[0];
  const DType wide = IsInteger(x.dtype()) ? DType::kI32 : DType::kF32;
  Expr centered = AsType(x, wide);
  if (call.Has(2)) centered = centered - AsType(Spread(call, call[2], x), wide);
  const Expr scale = AsType(Spread(call, call[1], x), DType::kF32);
  return AsType(AsType(centered, DType::kF32) * scale,
                call.Type("output_dtype", call[1].dtype()));
}

Outputs QuantizeDynamically(Call& call) {
  const Expr x = call[0];
  const Expr low = Minimum(Min(x), 0);
  const Expr range = Maximum(Max(x), 0) - low;
  const Expr scale = Where(range == 0, 1, range) / 255;
  const Expr zero_point = Saturate(-low / scale, 0, DType::kU8);
  return {Saturate(x / scale, zero_point, DType::kU8), scale, zero_point};
}

// `x` less its zero point as `dtype`. A vector of them goes along `axis`.
Expr Centered(Call& call, int input, int zero_input, int64_t axis,
              DType dtype) {
  Expr x = AsType(call[input], dtype);
  if (!call.Has(zero_input)) return x;
  const Expr zero = AsType(call[zero_input], dtype);
  if (zero.shape().num_elements() == 1) return x - Reshape(zero, {});
  if (zero.rank() > 1) return x - zero;
  return x - AlongAxis(zero, call.Axis(axis, x.rank()), x.rank());
}

// The dtype in which sums of `terms` products of bytes are exact, and fastest.
DType ExactFloat(int64_t terms) {
  return terms <= (1 << 24) / (255 * 255) ? DType::kF32 : DType::kF64;
}

Expr IntegerProduct(Call& call, int a, int a_zero, int b, int b_zero) {
  return MatMul(Centered(call, a, a_zero, -2, DType::kI32),
                Centered(call, b, b_zero, -1, DType::kI32));
}

Expr IntegerConvolution(Call& call, int x, int x_zero, int w, int w_zero) {
  const DType exact = ExactFloat(call.Dim(Flatten(call[w], 1), 1));
  return AsType(Convolve(call, Centered(call, x, x_zero, 1, exact),
                         Centered(call, w, w_zero, 0, exact), {}),
                DType::kI32);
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
    {"ConvInteger", 10, 2, 4, kWindow, ConvInteger},
    {"DequantizeLinear", 10, 2, 3, "axis block_size output_dtype", Dequantize},
    {"DynamicQuantizeLinear", 11, 1, 1, "", QuantizeDynamically},
    {"MatMulInteger", 10, 2, 4, "", MatMulInteger},
    {"QLinearConv", 10, 8, 9, kWindow, QLinearConv},
    {"QLinearMatMul", 10, 8, 8, "", QLinearMatMul},
    {"QuantizeLinear", 10, 2, 3,
     "axis block_size output_dtype precision saturate", Quantize},
};

}  // namespace

Family QuantizationOperators() { return kOperators; }

}  // namespace strida::onnx::internal
