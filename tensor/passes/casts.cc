#include "strida/tensor/passes/casts.h"

#include <cmath>
#include <cstdint>
#include <iterator>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/primitives.h"

namespace strida::graph {
namespace {

using enum DType;

constexpr uint32_t kFloatNan = 0x7fc00000;
constexpr uint32_t kFloatInfinity = 0x7f800000;

// Which codes of a small float are not numbers.
enum class Specials : uint8_t {
  kIeee,      // Infinity follows the largest, and NaNs follow that.
  kTopIsNan,  // The one code after the largest.
  kMinusZeroIsNan,
  kNone,
};

struct SmallFloat {
  DType dtype;
  int mantissa_bits;
  int bias;
  uint32_t largest;  // The code of the largest finite value.
  Specials specials;

  int sign_bit() const { return BitWidth(dtype) - 1; }
  int dropped_bits() const { return 23 - mantissa_bits; }
  float smallest() const { return std::ldexp(1.0F, 1 - bias - mantissa_bits); }
};

constexpr SmallFloat kSmallFloats[] = {
    {kF8E4M3FN, 3, 7, 0x7e, Specials::kTopIsNan},
    {kF8E4M3FNUZ, 3, 8, 0x7f, Specials::kMinusZeroIsNan},
    {kF8E5M2, 2, 15, 0x7b, Specials::kIeee},
    {kF8E5M2FNUZ, 2, 16, 0x7f, Specials::kMinusZeroIsNan},
    {kF6E2M3, 3, 1, 0x1f, Specials::kNone},
    {kF6E3M2, 2, 3, 0x1f, Specials::kNone},
    {kF4E2M1, 1, 1, 0x07, Specials::kNone},
};

// Of a storage-only float other than f8e8m0.
const SmallFloat& FormatOf(DType dtype) {
  const SmallFloat* format = std::begin(kSmallFloats);
  while (format->dtype != dtype) ++format;
  return *format;
}

Expr Cast(const Expr& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return MakeElementwise(Op::kCast, dtype, x.shape(), {x});
}

// `x op number`, with the number in x's dtype.
Expr With(const Expr& x, Op op, const Scalar& number) {
  return Apply(op, x, Literal(number, x.dtype()));
}
Expr Above(const Expr& x, uint32_t bound) {
  return Apply(Op::kLess, Literal(bound, kU32), x);
}
// `x`, but `number` where `condition` holds.
Expr Patch(const Expr& x, const Expr& condition, uint32_t number) {
  return Select(condition, Literal(number, kU32), x);
}

// `x` as f32, such that rounding that to a narrower float gives what rounding
// `x` would: a number that does not fit goes to the neighbour whose last bit
// is 1.
Expr ToF32ForNarrowing(const Expr& x) {
  Expr nearest = LegalCast(x, kF32);
  if (x.dtype() == kF32 || SizeOf(x.dtype()) < 4) return nearest;
  const Expr back = Cast(nearest, x.dtype());
  const Expr grew = Select(With(x, Op::kLess, 0), Apply(Op::kLess, back, x),
                           Apply(Op::kLess, x, back));
  const Expr truncated =
      Apply(Op::kSubtract, Bitcast(nearest, kU32), Cast(grew, kU32));
  const Expr inexact = Cast(Apply(Op::kNotEqual, x, back), kU32);
  return Bitcast(Apply(Op::kOr, truncated, inexact), kF32);
}

// From a u32 code to the bits of an f32.
Expr DecodeFloat(const Expr& code, const SmallFloat& format) {
  const uint32_t sign_mask = 1U << format.sign_bit();
  const Expr magnitude = With(code, Op::kAnd, sign_mask - 1);
  const Expr normal =
      With(With(magnitude, Op::kShiftLeft, format.dropped_bits()), Op::kAdd,
           (127 - format.bias) << 23);
  const Expr subnormal = Bitcast(
      With(Cast(magnitude, kF32), Op::kMultiply, format.smallest()), kU32);
  Expr bits = Select(With(magnitude, Op::kLess, 1 << format.mantissa_bits),
                     subnormal, normal);
  bits = Patch(bits,
               format.specials == Specials::kMinusZeroIsNan
                   ? With(code, Op::kEqual, sign_mask)
                   : Above(magnitude, format.largest),
               kFloatNan);
  if (format.specials == Specials::kIeee) {
    bits = Patch(bits, With(magnitude, Op::kEqual, format.largest + 1),
                 kFloatInfinity);
  }
  return Apply(Op::kOr, bits,
               With(With(code, Op::kAnd, sign_mask), Op::kShiftLeft,
                    31 - format.sign_bit()));
}

// From the bits of an f32 to a u32 code.
Expr EncodeFloat(const Expr& bits, const SmallFloat& format) {
  const int dropped = format.dropped_bits();
  const Expr magnitude = With(bits, Op::kAnd, 0x7fffffff);
  const Expr odd = With(With(magnitude, Op::kShiftRight, dropped), Op::kAnd, 1);
  const Expr rounded =
      With(Apply(Op::kAdd, magnitude, odd), Op::kAdd, (1 << (dropped - 1)) - 1);
  const Expr normal =
      With(With(rounded, Op::kShiftRight, dropped), Op::kSubtract,
           (127 - format.bias) << format.mantissa_bits);
  const Expr subnormal =
      Cast(Apply(Op::kRound, With(Bitcast(magnitude, kF32), Op::kMultiply,
                                  1 / format.smallest())),
           kU32);
  Expr code = Select(With(magnitude, Op::kLess, (128 - format.bias) << 23),
                     subnormal, normal);
  const Expr is_nan = Above(magnitude, kFloatInfinity);
  Expr sign =
      With(With(bits, Op::kShiftRight, 31), Op::kShiftLeft, format.sign_bit());
  if (format.specials == Specials::kNone) {
    code = With(code, Op::kMinimum, format.largest);
    return Patch(Apply(Op::kOr, code, sign), is_nan, 0);
  }
  // The code after the largest is infinity or NaN.
  code = With(code, Op::kMinimum, format.largest + 1);
  if (format.specials == Specials::kIeee) {
    code = Patch(code, is_nan, format.largest + 3);
  } else if (format.specials == Specials::kMinusZeroIsNan) {
    sign = Patch(sign, With(code, Op::kEqual, 0), 0);
  }
  return Apply(Op::kOr, code, sign);
}

// f8e8m0 is a bare exponent: code 0 is 2^-127, and 255 is NaN.
Expr DecodeExponent(const Expr& code) {
  const Expr bits = With(With(code, Op::kShiftLeft, 23), Op::kMaximum, 1 << 22);
  return Patch(bits, With(code, Op::kEqual, 255), kFloatNan);
}

// To the nearest power of two, ties up. What is not positive gives NaN.
Expr EncodeExponent(const Expr& bits) {
  const Expr capped = With(bits, Op::kMinimum, kFloatInfinity);
  const Expr code = With(With(capped, Op::kAdd, 1 << 22), Op::kShiftRight, 23);
  return Patch(Patch(code, With(bits, Op::kLess, 3 << 21), 0),
               With(bits, Op::kEqual, 0), 255);
}

DType HeldAs(DType integer) {
  return internal::IntegerDType(SizeOf(integer),
                                KindOf(integer) == DTypeKind::kSigned);
}

// The same values in a dtype that computes.
Expr FromStorage(const Expr& x) {
  if (IsInteger(x.dtype())) return Bitcast(x, HeldAs(x.dtype()));
  const Expr code = Cast(Bitcast(x, kU8), kU32);
  return Bitcast(x.dtype() == kF8E8M0 ? DecodeExponent(code)
                                      : DecodeFloat(code, FormatOf(x.dtype())),
                 kF32);
}

Expr ToStorageInteger(const Expr& x, DType dtype) {
  Expr held = LegalCast(x, HeldAs(dtype));
  const int spare = 8 - BitWidth(dtype);
  if (spare > 0 && KindOf(x.dtype()) >= DTypeKind::kFloat) {
    const bool is_signed = KindOf(dtype) == DTypeKind::kSigned;
    held = With(With(held, Op::kMinimum, (is_signed ? 127 : 255) >> spare),
                Op::kMaximum, is_signed ? -128 >> spare : 0);
  } else if (spare > 0) {
    held = With(With(held, Op::kShiftLeft, spare), Op::kShiftRight, spare);
  }
  return Bitcast(held, dtype);
}

Expr ToStorage(const Expr& x, DType dtype) {
  if (IsInteger(dtype)) return ToStorageInteger(x, dtype);
  const Expr bits = Bitcast(ToF32ForNarrowing(x), kU32);
  const Expr code = dtype == kF8E8M0 ? EncodeExponent(bits)
                                     : EncodeFloat(bits, FormatOf(dtype));
  return Bitcast(Cast(code, kU8), dtype);
}

}  // namespace

Expr LegalCast(const Expr& x, DType dtype) {
  const DType from = x.dtype();
  if (!x.ok() || from == dtype) return x;
  if (IsStorageOnly(from)) return LegalCast(FromStorage(x), dtype);
  if (IsNarrowFloat(from)) return LegalCast(Cast(x, kF32), dtype);
  if (IsStorageOnly(dtype)) return ToStorage(x, dtype);
  if (IsNarrowFloat(dtype)) return Cast(ToF32ForNarrowing(x), dtype);
  return Cast(x, dtype);
}

}  // namespace strida::graph
