// The exponential of a vector of f32 or f64, over the whole range. Polynomials
// here and in math.cc are Chebyshev fits, lowest power first.

// Included once for each target.
#if defined(STRIDA_DEVICE_CPU_SIMD_EXP_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDA_DEVICE_CPU_SIMD_EXP_INL_H_
#undef STRIDA_DEVICE_CPU_SIMD_EXP_INL_H_
#else
#define STRIDA_DEVICE_CPU_SIMD_EXP_INL_H_
#endif

#include "hwy/highway.h"
#include "strida/device/cpu/simd/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {

template <typename V>
inline constexpr bool kIsSingle = sizeof(hn::TFromV<V>) == 4;

// A vector of whichever constant suits V.
template <typename V>
HWY_INLINE V Constant(double single, double twice) {
  return hn::Set(hn::DFromV<V>(),
                 static_cast<hn::TFromV<V>>(kIsSingle<V> ? single : twice));
}
template <typename V>
HWY_INLINE V Constant(double value) {
  return Constant<V>(value, value);
}

template <typename V, typename... Higher>
HWY_INLINE V Polynomial(V x, double lowest, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return Constant<V>(lowest);
  } else {
    return hn::MulAdd(Polynomial(x, higher...), x, Constant<V>(lowest));
  }
}

// Adding this rounds to an integer, and leaves it in the low bits.
template <typename V>
HWY_INLINE V RoundingShift() {
  return Constant<V>(0x1.8p23, 0x1.8p52);
}

// ln 2 in two parts, the first so short that its multiples are exact.
template <typename V>
HWY_INLINE V Ln2High() {
  return Constant<V>(0x1.62ep-1, 0x1.62e42ffp-1);
}
template <typename V>
HWY_INLINE V Ln2Low() {
  return Constant<V>(0x1.0bfbe8p-15, -0x1.718432a1b0e26p-35);
}

// x times 2^n, for a result that is normal. `shifted` is n + RoundingShift().
template <typename V>
HWY_INLINE V ScaleByPowerOfTwo(V x, V shifted) {
  const hn::DFromV<V> d;
  const hn::RebindToUnsigned<decltype(d)> u;
  constexpr int kMantissaBits = kIsSingle<V> ? 23 : 52;
  return hn::BitCast(
      d, hn::Add(hn::BitCast(u, x),
                 hn::ShiftLeft<kMantissaBits>(hn::BitCast(u, shifted))));
}

// exp(x) = 2^n * (1 + fraction).
template <typename V>
struct ExpParts {
  HWY_INLINE explicit ExpParts(V x)
      : shifted(hn::MulAdd(x, Constant<V>(0x1.71547652b82fep0),
                           RoundingShift<V>())),
        n(hn::Sub(shifted, RoundingShift<V>())) {
    const V r =
        hn::NegMulAdd(n, Ln2Low<V>(), hn::NegMulAdd(n, Ln2High<V>(), x));
    V tail;
    if constexpr (kIsSingle<V>) {
      tail = Polynomial(r, 0.5, 0.166665763, 0.0416665524, 0.00836323295,
                        0.00139262504);
    } else {
      tail = Polynomial(r, 0.5, 0.1666666666666667, 0.04166666666666667,
                        0.008333333333326084, 0.0013888888888883711,
                        0.0001984126987500228, 2.480158732567746e-05,
                        2.755725517000089e-06, 2.755727347871858e-07,
                        2.5105312729622103e-08, 2.09147553258932e-09);
    }
    fraction = hn::MulAdd(hn::Mul(r, r), tail, r);
  }

  V shifted;
  V n;
  V fraction;
};

// Clamps, and keeps NaN.
template <typename V>
HWY_INLINE V AtMost(V x, V limit) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
  return hn::Min(limit, x);  // Gives the second operand if either is NaN.
#else
  return hn::IfThenElse(hn::Gt(x, limit), limit, x);
#endif
}
template <typename V>
HWY_INLINE V AtLeast(V x, V limit) {
  return hn::IfThenElse(hn::Lt(x, limit), limit, x);
}

// For |x| within 86 (f32) or 707 (f64).
template <typename V>
HWY_INLINE V ExpOfModerate(V x) {
  const ExpParts<V> parts(x);
  return ScaleByPowerOfTwo(hn::Add(parts.fraction, Constant<V>(1)),
                           parts.shifted);
}

template <typename V>
HWY_INLINE V Exp(V x) {
  const auto moderate = hn::Le(hn::Abs(x), Constant<V>(86, 707));
  if (HWY_LIKELY(hn::AllTrue(hn::DFromV<V>(), moderate))) {
    return ExpOfModerate(x);
  }
  // Two factors reach the subnormals and infinity. A lane that must give zero
  // is kept out of that, since underflow is slow on some processors.
  const auto vanishes = hn::Lt(x, Constant<V>(-104, -746));
  const ExpParts<V> parts(
      hn::IfThenZeroElse(vanishes, AtMost(x, Constant<V>(89, 710))));
  const V one = Constant<V>(1);
  const V half = hn::MulAdd(parts.n, Constant<V>(0.5), RoundingShift<V>());
  const V rest = hn::Add(hn::Sub(parts.shifted, half), RoundingShift<V>());
  return hn::IfThenZeroElse(vanishes,
                            hn::Mul(hn::Mul(hn::Add(parts.fraction, one),
                                            ScaleByPowerOfTwo(one, half)),
                                    ScaleByPowerOfTwo(one, rest)));
}

}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
