#include "strida/tensor/ops/internal/real_math.h"

#include <cstdint>
#include <numbers>
#include <optional>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/internal/promotion.h"

namespace strida::formula {
namespace {

using std::numbers::ln2;

// Past this, 1 + x rounds to x, while x * x is still finite in f32.
constexpr double kDwarfsOne = 1e17;

// The bits of a float, as a signed integer.
Value Bits(const Value& x) {
  return Value(graph::Bitcast(
      x, internal::IntegerDType(SizeOf(x.dtype()), /*is_signed=*/true)));
}

Value FromBits(const Value& bits, DType dtype) {
  return Value(graph::Bitcast(bits, dtype));
}

int64_t SignMask(const Value& x) {
  return INT64_MIN >> (64 - BitWidth(x.dtype()));
}

// Whether C's `remainder` of a division by `y` belongs to a quotient that was
// rounded up.
Value RoundedUp(const Value& remainder, const Value& y) {
  return (remainder != 0) & ((remainder < 0) ^ (y < 0));
}

Value ExpOverflows(const Value& x) { return x > ByPrecision(x, 88, 709); }

// log1p(argument), or log(2 * x) where `x` is too large to square.
Value Log1pOrLogOfTwice(const Value& argument, const Value& x) {
  const Value large = x > kDwarfsOne;
  const Value log = Log1p(Select(large, x, argument));
  return Select(large, log + ln2, log);
}

Value CosineOfAsin(const Value& x) { return Sqrt((1 - x) * (1 + x)); }

}  // namespace

Value IsNan(const Value& x) { return Apply(Op::kNotEqual, x, x); }
Value IsInf(const Value& x) { return Abs(x) == kInfinity; }
Value IsFinite(const Value& x) { return Abs(x) < kInfinity; }
Value SignBit(const Value& x) { return Bits(x) < 0; }

Value CopySign(const Value& magnitude, const Value& sign) {
  const std::optional<Scalar> number = graph::AsScalar(magnitude);
  const Value bits = Bits(number ? Like(sign, *number) : magnitude);
  const int64_t mask = SignMask(sign);
  return FromBits((bits & ~mask) | (Bits(sign) & mask), sign.dtype());
}

Value NextAfter(const Value& x, const Value& y) {
  const Value from(internal::Widen(x));
  const Value to(internal::Widen(y));
  const Value bits = Bits(x);
  const Value next =
      Select(from == 0, (Bits(y) & SignMask(y)) | 1,
             Select((from < to) ^ (from < 0), bits + 1, bits - 1));
  return Select(IsNan(from), x,
                Select(IsNan(to) | (from == to), y, FromBits(next, x.dtype())));
}

Value Sign(const Value& x) {
  if (KindOf(x.dtype()) == DTypeKind::kUnsigned) return Minimum(x, 1);
  return Select(x > 0, 1, Select(x < 0, -1, Abs(x)));
}

Value FloorDivide(const Value& x, const Value& y) {
  Value quotient = x / y;
  if (KindOf(x.dtype()) == DTypeKind::kUnsigned) return quotient;
  const Value remainder = x % y;
  const Value excess = As(RoundedUp(remainder, y), x.dtype());
  if (IsInteger(x.dtype())) return quotient - excess;
  // Floor(quotient) is wrong where the division rounds up to an integer.
  const Value near = (x - remainder) / y - excess;
  const Value below = Floor(near);
  const Value whole = Select(near - below > 0.5, below + 1, below);
  return Select(y == 0, quotient,
                Select(near == 0, CopySign(0, quotient), whole));
}

Value FloorRemainder(const Value& x, const Value& y) {
  Value remainder = x % y;
  if (KindOf(x.dtype()) == DTypeKind::kUnsigned) return remainder;
  const Value result =
      Select(RoundedUp(remainder, y), remainder + y, remainder);
  return IsInteger(x.dtype()) ? result : CopySign(result, y);
}

Value SafeScale(const Value& x, const Value& y) {
  const double limit = ByPrecision(x, 0x1p48, 0x1p384);
  const Value larger = Maximum(Abs(x), Abs(y));
  return Select(larger > limit, 1 / (limit * limit),
                Select(larger < 1 / limit, limit * limit, Like(x, 1)));
}

Value Hypot(const Value& x, const Value& y) {
  const Value scale = SafeScale(x, y);
  const Value a = x * scale;
  const Value b = y * scale;
  return Select(IsInf(x) | IsInf(y), kInfinity, Sqrt(a * a + b * b) / scale);
}

Value LogAddExp(const Value& x, const Value& y) {
  // Equal infinities have no difference.
  return Select(x == y, x + ln2, Maximum(x, y) + Log1p(Exp(-Abs(x - y))));
}

Factored FactoredExp(const Value& x) {
  const Value large = ExpOverflows(x);
  const Value exp = Exp(Select(large, x * 0.5, x));
  return {exp, Select(large, exp, 1)};
}

Factored FactoredSinh(const Value& x) {
  const Value a = Abs(x);
  const Value large = ExpOverflows(a);
  const Value t = Expm1(Select(large, a * 0.5, a));
  return {CopySign(Select(large, t, t + t / (t + 1)) * 0.5, x),
          Select(large, t, 1)};
}

Factored FactoredCosh(const Value& x) {
  const Factored exp = FactoredExp(Abs(x));
  return {0.5 * exp.value + 0.5 / exp.value, exp.factor};
}

Value Asin(const Value& x) { return Atan2(x, CosineOfAsin(x)); }
Value Acos(const Value& x) { return Atan2(CosineOfAsin(x), x); }
Value Atan(const Value& x) { return Atan2(x, 1); }

Value Sinh(const Value& x) {
  const Factored sinh = FactoredSinh(x);
  return sinh.value * sinh.factor;
}

Value Cosh(const Value& x) {
  const Factored cosh = FactoredCosh(x);
  return cosh.value * cosh.factor;
}

Value Asinh(const Value& x) {
  const Value a = Abs(x);
  const Value square = a * a;
  return CopySign(Log1pOrLogOfTwice(a + square / (1 + Sqrt(1 + square)), a), x);
}

Value Acosh(const Value& x) {
  const Value t = x - 1;
  return Select(x < 1, kNan, Log1pOrLogOfTwice(t + Sqrt(t * (x + 1)), x));
}

Value Atanh(const Value& x) {
  const Value a = Abs(x);
  return CopySign(0.5 * Log1p((a + a) / (1 - a)), x);
}

}  // namespace strida::formula
