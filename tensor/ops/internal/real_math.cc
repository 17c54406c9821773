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
Term Bits(const Term& x) {
  return Term(graph::Bitcast(
      x, internal::IntegerDType(SizeOf(x.dtype()), /*is_signed=*/true)));
}

Term FromBits(const Term& bits, DType dtype) {
  return Term(graph::Bitcast(bits, dtype));
}

int64_t SignMask(const Term& x) {
  return INT64_MIN >> (64 - BitWidth(x.dtype()));
}

// Whether C's `remainder` of a division by `y` belongs to a quotient that was
// rounded up.
Term RoundedUp(const Term& remainder, const Term& y) {
  return (remainder != 0) & ((remainder < 0) ^ (y < 0));
}

Term ExpOverflows(const Term& x) { return x > ByPrecision(x, 88, 709); }

// log1p(argument), or log(2 * x) where `x` is too large to square.
Term Log1pOrLogOfTwice(const Term& argument, const Term& x) {
  const Term large = x > kDwarfsOne;
  const Term log = Log1p(Select(large, x, argument));
  return Select(large, log + ln2, log);
}

Term CosineOfAsin(const Term& x) { return Sqrt((1 - x) * (1 + x)); }

}  // namespace

Term IsNan(const Term& x) { return Apply(Op::kNotEqual, x, x); }
Term IsInf(const Term& x) { return Abs(x) == kInfinity; }
Term IsFinite(const Term& x) { return Abs(x) < kInfinity; }
Term SignBit(const Term& x) { return Bits(x) < 0; }

Term CopySign(const Term& magnitude, const Term& sign) {
  const std::optional<Scalar> number = graph::AsScalar(magnitude);
  const Term bits = Bits(number ? Like(sign, *number) : magnitude);
  const int64_t mask = SignMask(sign);
  return FromBits((bits & ~mask) | (Bits(sign) & mask), sign.dtype());
}

Term NextAfter(const Term& x, const Term& y) {
  const Term from(internal::Widen(x));
  const Term to(internal::Widen(y));
  const Term bits = Bits(x);
  const Term next =
      Select(from == 0, (Bits(y) & SignMask(y)) | 1,
             Select((from < to) ^ (from < 0), bits + 1, bits - 1));
  return Select(IsNan(from), x,
                Select(IsNan(to) | (from == to), y, FromBits(next, x.dtype())));
}

Term Sign(const Term& x) {
  if (KindOf(x.dtype()) == DTypeKind::kUnsigned) return Minimum(x, 1);
  return Select(x > 0, 1, Select(x < 0, -1, Abs(x)));
}

Term FloorDivide(const Term& x, const Term& y) {
  Term quotient = x / y;
  if (KindOf(x.dtype()) == DTypeKind::kUnsigned) return quotient;
  const Term remainder = x % y;
  const Term excess = As(RoundedUp(remainder, y), x.dtype());
  if (IsInteger(x.dtype())) return quotient - excess;
  // Floor(quotient) is wrong where the division rounds up to an integer.
  const Term near = (x - remainder) / y - excess;
  const Term below = Floor(near);
  const Term whole = Select(near - below > 0.5, below + 1, below);
  return Select(y == 0, quotient,
                Select(near == 0, CopySign(0, quotient), whole));
}

Term FloorRemainder(const Term& x, const Term& y) {
  Term remainder = x % y;
  if (KindOf(x.dtype()) == DTypeKind::kUnsigned) return remainder;
  const Term result = Select(RoundedUp(remainder, y), remainder + y, remainder);
  return IsInteger(x.dtype()) ? result : CopySign(result, y);
}

Term SafeScale(const Term& x, const Term& y) {
  const double limit = ByPrecision(x, 0x1p48, 0x1p384);
  const Term larger = Maximum(Abs(x), Abs(y));
  return Select(larger > limit, 1 / (limit * limit),
                Select(larger < 1 / limit, limit * limit, Like(x, 1)));
}

Term Hypot(const Term& x, const Term& y) {
  const Term scale = SafeScale(x, y);
  const Term a = x * scale;
  const Term b = y * scale;
  return Select(IsInf(x) | IsInf(y), kInfinity, Sqrt(a * a + b * b) / scale);
}

Term LogAddExp(const Term& x, const Term& y) {
  // Equal infinities have no difference.
  return Select(x == y, x + ln2, Maximum(x, y) + Log1p(Exp(-Abs(x - y))));
}

Factored FactoredExp(const Term& x) {
  const Term large = ExpOverflows(x);
  const Term exp = Exp(Select(large, x * 0.5, x));
  return {exp, Select(large, exp, 1)};
}

Factored FactoredSinh(const Term& x) {
  const Term a = Abs(x);
  const Term large = ExpOverflows(a);
  const Term t = Expm1(Select(large, a * 0.5, a));
  return {CopySign(Select(large, t, t + t / (t + 1)) * 0.5, x),
          Select(large, t, 1)};
}

Factored FactoredCosh(const Term& x) {
  const Factored exp = FactoredExp(Abs(x));
  return {0.5 * exp.value + 0.5 / exp.value, exp.factor};
}

Term Asin(const Term& x) { return Atan2(x, CosineOfAsin(x)); }
Term Acos(const Term& x) { return Atan2(CosineOfAsin(x), x); }
Term Atan(const Term& x) { return Atan2(x, 1); }

Term Sinh(const Term& x) {
  const Factored sinh = FactoredSinh(x);
  return sinh.value * sinh.factor;
}

Term Cosh(const Term& x) {
  const Factored cosh = FactoredCosh(x);
  return cosh.value * cosh.factor;
}

Term Asinh(const Term& x) {
  const Term a = Abs(x);
  const Term square = a * a;
  return CopySign(Log1pOrLogOfTwice(a + square / (1 + Sqrt(1 + square)), a), x);
}

Term Acosh(const Term& x) {
  const Term t = x - 1;
  return Select(x < 1, kNan, Log1pOrLogOfTwice(t + Sqrt(t * (x + 1)), x));
}

Term Atanh(const Term& x) {
  const Term a = Abs(x);
  return CopySign(0.5 * Log1p((a + a) / (1 - a)), x);
}

}  // namespace strida::formula
