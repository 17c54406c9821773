// Casts.

#include <cstdint>

#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

// To a bare exponent, for which ONNX has rounding modes of its own.
Expr CastToExponent(Call& call, const Expr& x) {
  constexpr uint32_t kCarries[] = {0x7fffff, 0, 0x400000};
  const uint32_t carry =
      kCarries[call.Choice("round_mode", {"up", "down", "nearest"})];
  const Expr bits =
      Reinterpret(AsType(x, DType::kF32), DType::kU32) & 0x7fffffff;
  const Expr rounded = BitwiseRightShift(bits + carry, 23);
  const Expr code =
      Where(bits >= 0x7f800000, 255,
            Minimum(rounded, call.Flag("saturate", true) ? 254 : 255));
  return Reinterpret(AsType(code, DType::kU8), DType::kF8E8M0);
}

Outputs CastInput(Call& call, DType dtype) {
  if (dtype == DType::kF8E8M0) return CastToExponent(call, call[0]);
  return CastTo(call[0], dtype, call.Flag("saturate", true));
}

DType Target(Call& call) {
  if (call.Int("to") == 0) call.Fail("attribute 'to' is 0, which is no type");
  return call.Type("to", DType::kF32);
}

Outputs Cast(Call& call) { return CastInput(call, Target(call)); }
Outputs CastLike(Call& call) { return CastInput(call, call[1].dtype()); }

Outputs BitCast(Call& call) {
  const DType dtype = Target(call);
  Expr x = call[0];
  if (BitWidth(dtype) != BitWidth(x.dtype()) || BitWidth(dtype) < 8) {
    return Invalid("cannot take the bits of ", x.dtype(), " as ", dtype);
  }
  if (x.dtype() == DType::kBool) x = AsType(x, DType::kU8);
  return dtype == DType::kBool ? Reinterpret(x, DType::kU8) != 0
                               : Reinterpret(x, dtype);
}

constexpr Operator kOperators[] = {
    {"BitCast", 26, 1, 1, "to!", BitCast},
    {"Cast", 6, 1, 1, "round_mode saturate to!", Cast},
    {"CastLike", 15, 2, 2, "round_mode saturate", CastLike},
};

}  // namespace

Family CastOperators() { return kOperators; }

}  // namespace strida::onnx::internal
