#include "strida/tensor/ops/internal/complex_math.h"

#include <numbers>

#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/internal/real_math.h"

namespace strida::formula {

Pair Parts(const Term& z) {
  return {Term(graph::RealPart(z)), Term(graph::ImagPart(z))};
}

Term Joined(const Pair& z) { return Term(graph::MakeComplex(z.re, z.im)); }

namespace complex {
namespace {

using std::numbers::ln2;
using std::numbers::pi;

Pair Choose(const Term& condition, const Pair& z, const Pair& w) {
  return {Select(condition, z.re, w.re), Select(condition, z.im, w.im)};
}

Pair Scaled(const Pair& z, const Term& factor) {
  return {z.re * factor, z.im * factor};
}

Pair TimesI(const Pair& z) { return {-z.im, z.re}; }
Pair OverI(const Pair& z) { return {z.im, -z.re}; }

Term IsZero(const Pair& z) { return (z.re == 0) & (z.im == 0); }
Term LargerPart(const Pair& z) { return Maximum(Abs(z.re), Abs(z.im)); }

// Whether 1 is lost beside `z`.
Term IsLarge(const Pair& z) {
  return IsInf(z) | (LargerPart(z) > ByPrecision(z.re, 0x1p24, 0x1p53));
}

// log |z|, for |z| away from 1.
Term LogOfMagnitude(const Pair& z) {
  const Term scale = SafeScale(z.re, z.im);
  return Log(Abs(Scaled(z, scale))) - Log(scale);
}

// What the inverse sine and cosine share, after Kahan's "Branch Cuts for
// Complex Elementary Functions".
struct InverseSine {
  explicit InverseSine(const Pair& z)
      : below(Sqrt(Pair{1 - z.re, -z.im})),
        above(Sqrt(Pair{1 + z.re, z.im})),
        large(IsLarge(z)),
        imag(Select(large, CopySign(LogOfMagnitude(z) + ln2, z.im),
                    Asinh(below.re * above.im - below.im * above.re))) {}

  Pair below;
  Pair above;
  Term large;
  Term imag;  // Of asin(z).
};

}  // namespace

Pair Add(const Pair& z, const Pair& w) { return {z.re + w.re, z.im + w.im}; }

Pair Subtract(const Pair& z, const Pair& w) {
  return {z.re - w.re, z.im - w.im};
}

Pair Multiply(const Pair& z, const Pair& w) {
  return {z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re};
}

// Smith's method, which squares nothing.
Pair Divide(const Pair& z, const Pair& w) {
  const Term sums_overflow = Maximum(LargerPart(z), LargerPart(w)) >
                             ByPrecision(z.re, 0x1p126, 0x1p1022);
  const Term scale = Select(sums_overflow, 0.5, Like(z.re, 1));
  const Term turn = Abs(w.re) < Abs(w.im);
  const Pair n = Scaled(Choose(turn, OverI(z), z), scale);
  const Pair d = Scaled(Choose(turn, OverI(w), w), scale);
  const Term ratio = d.im / d.re;
  const Term divisor = d.re + d.im * ratio;
  const Term zero = Abs(w.re);
  return Choose(
      IsZero(w), {z.re / zero, z.im / zero},
      {(n.re + n.im * ratio) / divisor, (n.im - n.re * ratio) / divisor});
}

Pair Pow(const Pair& z, const Pair& w) {
  const Pair power =
      Choose(IsZero(z) & (w.re > 0), {0, 0}, Exp(Multiply(w, Log(z))));
  return Choose(IsZero(w), {1, 0}, power);
}

Pair Negative(const Pair& z) { return {-z.re, -z.im}; }
Pair Conj(const Pair& z) { return {z.re, -z.im}; }
Pair Round(const Pair& z) { return {Round(z.re), Round(z.im)}; }
Pair Square(const Pair& z) { return Multiply(z, z); }

Pair Reciprocal(const Pair& z) {
  return Divide({Like(z.re, 1), Like(z.re, 0)}, z);
}

Pair Sign(const Pair& z) {
  const Term larger = LargerPart(z);
  const auto shrink = [&](const Term& part, const Term& other) {
    return Select(IsInf(part) & IsFinite(other), CopySign(1, part),
                  part / larger);
  };
  const Pair unit{shrink(z.re, z.im), shrink(z.im, z.re)};
  const Term length = Sqrt(unit.re * unit.re + unit.im * unit.im);
  return Choose(IsZero(z), {0, 0}, {unit.re / length, unit.im / length});
}

Pair Sqrt(const Pair& z) {
  const Term scale = SafeScale(z.re, z.im);
  const Pair scaled = Scaled(z, scale);
  const Term larger = Sqrt((Abs(scaled.re) + Abs(scaled)) * 0.5) / Sqrt(scale);
  const Term smaller = Select(larger == 0, 0, Abs(z.im) / (larger + larger));
  const Pair root = Choose(z.re < 0, {smaller, larger}, {larger, smaller});
  return Choose(IsInf(z.im), {kInfinity, z.im},
                {root.re, CopySign(root.im, z.im)});
}

Pair Exp(const Pair& z) {
  const Factored exp = FactoredExp(z.re);
  const Pair result{exp.Times(Cos(z.im)),
                    Select(z.im == 0, z.im, exp.Times(Sin(z.im)))};
  const Pair limit{exp.value, Select(z.re < 0, CopySign(0, z.im), kNan)};
  return Choose(IsInf(z.re) & ~IsFinite(z.im), limit, result);
}

Pair Expm1(const Pair& z) {
  const Pair exp = Exp(z);
  const Term sine = Sin(z.im * 0.5);
  return {Select(Abs(z.re) < 1, Expm1(z.re) * Cos(z.im) - 2 * sine * sine,
                 exp.re - 1),
          exp.im};
}

Pair Log(const Pair& z) {
  const Term larger = LargerPart(z);
  const Term smaller = Minimum(Abs(z.re), Abs(z.im));
  const Term near_one =
      0.5 * Log1p((larger - 1) * (larger + 1) + smaller * smaller);
  return {Select((larger > 0.5) & (larger < 2), near_one, LogOfMagnitude(z)),
          Atan2(z.im, z.re)};
}

Pair Log1p(const Pair& z) {
  const Pair log = Log(Pair{1 + z.re, z.im});
  const Term near_zero = 0.5 * Log1p(z.re * (2 + z.re) + z.im * z.im);
  return {Select(LargerPart(z) < 0.5, near_zero, log.re), log.im};
}

Pair Log2(const Pair& z) { return Scaled(Log(z), std::numbers::log2e); }
Pair Log10(const Pair& z) { return Scaled(Log(z), std::numbers::log10e); }

Pair Sin(const Pair& z) { return OverI(Sinh(TimesI(z))); }
Pair Cos(const Pair& z) { return Cosh(TimesI(z)); }
Pair Tan(const Pair& z) { return OverI(Tanh(TimesI(z))); }
Pair Asinh(const Pair& z) { return OverI(Asin(TimesI(z))); }
Pair Atan(const Pair& z) { return OverI(Atanh(TimesI(z))); }

Pair Asin(const Pair& z) {
  const InverseSine s(z);
  const Term cosine = Select(s.large, Abs(z.im),
                             s.below.re * s.above.re - s.below.im * s.above.im);
  return {Select(z.re == 0, z.re, Atan2(z.re, cosine)), s.imag};
}

Pair Acos(const Pair& z) {
  const InverseSine s(z);
  const Term angle = Select(s.large, Atan2(Abs(z.im), z.re),
                            2 * Atan2(s.below.re, s.above.re));
  return {Select(z.re == 0, pi / 2, angle), -s.imag};
}

Pair Acosh(const Pair& z) {
  const Pair acos = Acos(z);
  return {Abs(acos.im), CopySign(acos.re, z.im)};
}

Pair Sinh(const Pair& z) {
  const Term keeps_real = ((z.re == 0) | IsInf(z.re)) & ~IsFinite(z.im);
  return {Select(keeps_real, z.re, FactoredSinh(z.re).Times(Cos(z.im))),
          Select(z.im == 0, z.im, FactoredCosh(z.re).Times(Sin(z.im)))};
}

Pair Cosh(const Pair& z) {
  const Term imag = FactoredSinh(z.re).Times(Sin(z.im));
  return {Select(IsInf(z.re) & ~IsFinite(z.im), kInfinity,
                 FactoredCosh(z.re).Times(Cos(z.im))),
          Select(IsNan(imag) & ((z.re == 0) | (z.im == 0)),
                 CopySign(0, z.re) * CopySign(1, z.im), imag)};
}

Pair Tanh(const Pair& z) {
  const Term a = Abs(z.re);
  const Term tan =
      Tan(Select(IsInf(a) & ~IsFinite(z.im), CopySign(0, z.im), z.im));
  const Term secant2 = 1 + tan * tan;
  const Term sinh = Sinh(z.re);
  const Term divisor = 1 + secant2 * sinh * sinh;
  const Pair near{secant2 * Sqrt(1 + sinh * sinh) * sinh / divisor,
                  tan / divisor};
  const Pair far{Select(IsNan(tan), tan, CopySign(1, z.re)),
                 4 * tan / secant2 * Exp(-2 * a)};
  const Pair tanh = Choose(a > ByPrecision(a, 10, 22), far, near);
  return {Select(a == 0, z.re, tanh.re), Select(z.im == 0, z.im, tanh.im)};
}

Pair Atanh(const Pair& z) {
  const Term a = Abs(z.re);
  const Term b = Abs(z.im);
  const Term gap = 1 - a;
  // Beside the pole, b * b would underflow.
  const Pair near{Select((gap == 0) & (b < 0x1p-30), 0.5 * (ln2 - Log(b)),
                         0.25 * Log1p(4 * a / (gap * gap + b * b))),
                  0.5 * Atan2(b + b, gap * (1 + a) - b * b)};
  const Term half = Hypot(a * 0.5, b * 0.5);
  const Pair far{Select(IsInf(z), 0, a / half * 0.25 / half),
                 Select(IsNan(b), b, pi / 2)};
  const Pair atanh = Choose(IsLarge(z), far, near);
  return {CopySign(Select(a == 0, a, atanh.re), z.re),
          CopySign(atanh.im, z.im)};
}

Term Abs(const Pair& z) { return Hypot(z.re, z.im); }
Term IsNan(const Pair& z) { return IsNan(z.re) | IsNan(z.im); }
Term IsInf(const Pair& z) { return IsInf(z.re) | IsInf(z.im); }
Term IsFinite(const Pair& z) { return IsFinite(z.re) & IsFinite(z.im); }

Term Equal(const Pair& z, const Pair& w) {
  return (z.re == w.re) & (z.im == w.im);
}

Term NotEqual(const Pair& z, const Pair& w) { return ~Equal(z, w); }

}  // namespace complex
}  // namespace strida::formula
