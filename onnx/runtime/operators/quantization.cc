// Quantizing and dequantizing.

#include <optional>

#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/blocks.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

Outputs QuantizeLinear(Call& call) {
  STRIDA_ASSIGN_OR_RETURN(const Blocks blocks, LinearBlocks(call));
  const DType dtype =
      call.Has(2) ? call[2].dtype() : call.Type("output_dtype", DType::kU8);
  // A quotient in f16 would round twice, and miss most values of an i16.
  const DType precision = call.Type("precision", IsStorageOnly(call[1].dtype())
                                                     ? DType::kF32
                                                     : Widen(call[1]).dtype());
  const Expr scaled = AsType(call[0], precision) /
                      AsType(blocks.Spread(blocks.scales), precision);
  std::optional<Expr> zero_point;
  if (blocks.zero_points && !call.IsZero(2)) {
    zero_point = blocks.Spread(*blocks.zero_points);
  }
  if (IsInteger(dtype)) return Saturate(scaled, zero_point, dtype);
  // Only where it is not zero, since adding would turn -0 into 0.
  const Expr shift = AsType(zero_point.value_or(0), DType::kF32);
  const bool adds = dtype == DType::kF4E2M1;
  return CastTo(
      adds ? scaled + shift : Where(shift == 0, scaled, scaled + shift), dtype,
      call.Flag("saturate", true));
}

Outputs DequantizeLinear(Call& call) {
  STRIDA_ASSIGN_OR_RETURN(Blocks blocks, LinearBlocks(call));
  if (call.IsZero(2)) blocks.zero_points.reset();
  return AsType(blocks.Values(), blocks.dtype);
}

Outputs QuantizeDynamically(Call& call) {
  const DynamicBytes bytes(call[0]);
  return {bytes.codes, bytes.scale, bytes.zero_point};
}

constexpr Operator kOperators[] = {
    {"DequantizeLinear", 10, 2, 3, "axis block_size output_dtype",
     DequantizeLinear},
    {"DynamicQuantizeLinear", 11, 1, 1, "", QuantizeDynamically},
    {"QuantizeLinear", 10, 2, 3,
     "axis block_size output_dtype precision saturate", QuantizeLinear},
};

}  // namespace

Family QuantizationOperators() { return kOperators; }

}  // namespace strida::onnx::internal
