// The transcendental ops. Where a vector formula has a limited domain, the
// lanes outside it, and only they, go to the C library.

#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/math.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/highway.h"
#include "strida/device/cpu/simd/exp-inl.h"
#include "strida/device/cpu/simd/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {
namespace {

using backend::Op;

// `result`, with each lane that is not `valid` replaced by exact(a, b).
template <typename V, typename Mask, typename Exact>
HWY_NOINLINE V PatchLanes(V result, Mask valid, V a, V b, Exact exact) {
  using T = hn::TFromV<V>;
  const hn::DFromV<V> d;
  T lanes[4][hn::MaxLanes(d)];
  hn::StoreU(result, d, lanes[0]);
  hn::StoreU(hn::IfThenElseZero(valid, Constant<V>(1)), d, lanes[1]);
  hn::StoreU(a, d, lanes[2]);
  hn::StoreU(b, d, lanes[3]);
  for (size_t i = 0; i < hn::MaxLanes(d); ++i) {
    if (lanes[1][i] == 0) lanes[0][i] = exact(lanes[2][i], lanes[3][i]);
  }
  return hn::LoadU(d, lanes[0]);
}
template <typename V, typename Mask, typename Exact>
HWY_INLINE V Patch(V result, Mask valid, V a, V b, Exact exact) {
  if (HWY_LIKELY(hn::AllTrue(hn::DFromV<V>(), valid))) return result;
  return PatchLanes(result, valid, a, b, exact);
}

struct Exponential {
  template <typename V>
  static HWY_INLINE V Apply(V x) {
    return Exp(x);
  }
};

struct Expm1 {
  template <typename V>
  static HWY_INLINE V Apply(V x) {
    const ExpParts<V> parts(
        AtMost(AtLeast(x, Constant<V>(-40)), Constant<V>(89, 710)));
    // Halved, because 2^n alone may overflow.
    const V half = Constant<V>(0.5);
    const V scale = ScaleByPowerOfTwo(half, parts.shifted);
    const V halved = hn::MulAdd(scale, parts.fraction, hn::Sub(scale, half));
    return hn::CopySign(hn::IfThenElse(hn::Eq(scale, half), parts.fraction,
                                       hn::Add(halved, halved)),
                        x);
  }
};

struct Tanh {
  template <typename V>
  static HWY_INLINE V Apply(V x) {
    const V one = Constant<V>(1);
    const V magnitude = AtMost(hn::Abs(x), Constant<V>(20));
    const ExpParts<V> parts(hn::Add(magnitude, magnitude));
    const V scale = ScaleByPowerOfTwo(one, parts.shifted);
    const V expm1 = hn::MulAdd(scale, parts.fraction, hn::Sub(scale, one));
    return hn::CopySignToAbs(hn::Div(expm1, hn::Add(expm1, Constant<V>(2))), x);
  }
};

struct Erf {
  static HWY_INLINE double Apply(double x) { return std::erf(x); }
  static HWY_INLINE Vector<float> Apply(Vector<float> x) {
    using V = Vector<float>;
    const V one = Constant<V>(1);
    const V magnitude = hn::Abs(x);
    const V near =
        hn::MulAdd(Polynomial(hn::Mul(x, x), 0.128379166, -0.37612626,
                              0.112835944, -0.0268542115, 0.00518908724,
                              -0.00080168643, 7.87587487e-05),
                   magnitude, magnitude);
    const V log_erfc =
        Polynomial(hn::Sub(hn::Min(magnitude, Constant<V>(4)), one),
                   -1.84960556, -2.6389668, -0.84311831, -0.041500695,
                   0.00989090465, -0.00182617176, 0.000185576078);
    return hn::CopySign(
        hn::IfThenElse(hn::Ge(magnitude, one),
                       hn::Sub(one, ExpOfModerate(log_erfc)), near),
        x);
  }
};

// log(x) = exponent * ln 2 + f + tail, for a positive, finite x.
template <typename V>
struct LogParts {
  HWY_INLINE explicit LogParts(V x) {
    using T = hn::TFromV<V>;
    const hn::DFromV<V> d;
    const hn::RebindToUnsigned<decltype(d)> u;
    const auto subnormal =
        hn::Lt(x, Constant<V>(std::numeric_limits<T>::min()));
    x = hn::IfThenElse(subnormal, hn::Mul(x, Constant<V>(0x1p64)), x);
    // Splits x so that 1 + f lies between the square roots of 1/2 and 2.
    const auto root = hn::BitCast(u, Constant<V>(std::numbers::sqrt2 / 2));
    const auto bits = hn::Add(hn::BitCast(u, x),
                              hn::Sub(hn::BitCast(u, Constant<V>(1)), root));
    const V biased =
        hn::BitCast(d, hn::Or(hn::ShiftRight<hwy::MantissaBits<T>()>(bits),
                              hn::BitCast(u, RoundingShift<V>())));
    exponent =
        hn::Sub(hn::Sub(biased, Constant<V>(0x1.8p23 + 127, 0x1.8p52 + 1023)),
                hn::IfThenElseZero(subnormal, Constant<V>(64)));
    const auto mantissa = hn::And(bits, hn::Set(u, hwy::MantissaMask<T>()));
    f = hn::Sub(hn::BitCast(d, hn::Add(mantissa, root)), Constant<V>(1));
    // log(1 + f) = 2 atanh(s).
    const V s = hn::Div(f, hn::Add(f, Constant<V>(2)));
    const V z = hn::Mul(s, s);
    V series;
    if constexpr (kIsSingle<V>) {
      series = Polynomial(z, 0.666666865, 0.39988777, 0.295800447);
    } else {
      series = Polynomial(z, 0.666666666666667, 0.3999999999989945,
                          0.28571428626001427, 0.22222211130560726,
                          0.18182889433757515, 0.15331711346672997,
                          0.14616576421644387);
    }
    const V half_square = hn::Mul(hn::Mul(f, f), Constant<V>(0.5));
    tail = hn::MulSub(s, hn::MulAdd(z, series, half_square), half_square);
  }

  HWY_INLINE V Natural() const {
    return hn::MulAdd(exponent, Ln2High<V>(),
                      hn::Add(f, hn::MulAdd(exponent, Ln2Low<V>(), tail)));
  }
  // In the base where log(2) and log(e) are the sums of these parts.
  HWY_INLINE V InBase(V two_high, V two_low, V e_high, V e_low) const {
    const V small = hn::MulAdd(
        tail, e_high, hn::MulAdd(f, e_low, hn::Mul(exponent, two_low)));
    return hn::MulAdd(exponent, two_high, hn::MulAdd(f, e_high, small));
  }

  V exponent;
  V f;
  V tail;
};

// `log` where x is positive and finite, and else what any logarithm gives.
template <typename V>
HWY_INLINE V WithLogEdges(V log, V x) {
  const hn::DFromV<V> d;
  const V zero = hn::Zero(d);
  const auto ordinary = hn::And(hn::Gt(x, zero), hn::Lt(x, hn::Inf(d)));
  if (HWY_LIKELY(hn::AllTrue(d, ordinary))) return log;
  const V edge = hn::IfThenElse(hn::Eq(x, zero), hn::Neg(hn::Inf(d)),
                                hn::IfThenElse(hn::Lt(x, zero), hn::NaN(d), x));
  return hn::IfThenElse(ordinary, log, edge);
}

struct Log {
  template <typename V>
  static HWY_INLINE V Apply(V x) {
    return WithLogEdges(LogParts<V>(x).Natural(), x);
  }
};

struct Log2 {
  template <typename V>
  static HWY_INLINE V Apply(V x) {
    return WithLogEdges(
        LogParts<V>(x).InBase(
            Constant<V>(1), Constant<V>(0), Constant<V>(std::numbers::log2e),
            Constant<V>(0x1.4ae0cp-26, 0x1.777d0ffda0d24p-56)),
        x);
  }
};

struct Log10 {
  template <typename V>
  static HWY_INLINE V Apply(V x) {
    return WithLogEdges(
        LogParts<V>(x).InBase(
            Constant<V>(0x1.344p-2, 0x1.3441350ap-2),
            Constant<V>(0x1.3509f8p-18, -0x1.0c0219dc1da99p-39),
            Constant<V>(std::numbers::log10e),
            Constant<V>(-0x1.5b235ep-27, 0x1.95355baaafad3p-57)),
        x);
  }
};

struct Log1p {
  template <typename V>
  static HWY_INLINE V Apply(V x) {
    const V one = Constant<V>(1);
    const V sum = hn::Add(x, one);
    LogParts<V> parts(sum);
    const V lost = hn::Sub(x, hn::Sub(sum, one));
    parts.tail = hn::Add(parts.tail, hn::Div(lost, sum));
    return WithLogEdges(hn::CopySign(parts.Natural(), x), sum);
  }
};

// The rest are written for f64, and f32 is computed in f64.
using Doubles = Vector<double>;

template <Op kOp, bool kForSingle>
struct Trigonometric {
  struct Exact {
    double operator()(double x, double /*unused*/) const {
      if (kOp == Op::kSin) return std::sin(x);
      return kOp == Op::kCos ? std::cos(x) : std::tan(x);
    }
  };

  static HWY_INLINE Doubles Apply(Doubles x) {
    using V = Doubles;
    const Tag<double> d;
    const Tag<uint64_t> u;
    // |x| = n * pi / 2 + r, with pi / 2 in parts of 33, 33 and 53 bits.
    const V magnitude = hn::Abs(x);
    const V shifted = hn::MulAdd(magnitude, Constant<V>(2 / std::numbers::pi),
                                 RoundingShift<V>());
    const V n = hn::Sub(shifted, RoundingShift<V>());
    const V first = hn::NegMulAdd(n, Constant<V>(0x1.921fb544p0), magnitude);
    const V part = hn::Mul(n, Constant<V>(0x1.0b4611a6p-34));
    const V second = hn::Sub(first, part);
    const V lost =
        kForSingle ? hn::Zero(d) : hn::Sub(hn::Sub(first, second), part);
    const V r = hn::Add(
        second, hn::NegMulAdd(n, Constant<V>(0x1.3198a2e037073p-69), lost));
    const auto valid =
        hn::And(hn::Lt(magnitude, Constant<V>(0x1p20)),
                hn::Ge(hn::Abs(r), hn::Mul(n, Constant<V>(0x1p-58))));

    const V z = hn::Mul(r, r);
    const V odd_series =
        kForSingle ? Polynomial(z, -0.166666672, 0.00833333191, -0.000198400827,
                                2.72493139e-06)
                   : Polynomial(z, -0.16666666666666666, 0.008333333333333331,
                                -0.00019841269841265017, 2.755731921930192e-06,
                                -2.5052106219521895e-08, 1.6058529572267877e-10,
                                -7.586576588171073e-13);
    const V cosine =
        kForSingle ? Polynomial(z, 1, -0.5, 0.0416666642, -0.00138883002,
                                2.45474366e-05)
                   : Polynomial(z, 1, -0.5, 0.041666666666666664,
                                -0.0013888888888887382, 2.480158729874307e-05,
                                -2.7557317260008837e-07, 2.0876143827993133e-09,
                                -1.1382456778061306e-11);
    const V sine = hn::MulAdd(hn::Mul(z, r), odd_series, r);

    const auto quadrant =
        hn::Add(hn::BitCast(u, shifted), hn::Set(u, kOp == Op::kCos ? 1 : 0));
    const V odd = hn::BitCast(d, hn::ShiftLeft<63>(quadrant));
    V result = hn::IfNegativeThenElse(odd, cosine, sine);
    V sign = hn::BitCast(d, hn::ShiftLeft<62>(quadrant));
    if constexpr (kOp == Op::kTan) {
      result = hn::Div(result, hn::IfNegativeThenElse(odd, sine, cosine));
      sign = odd;
    }
    if constexpr (kOp != Op::kCos) sign = hn::Xor(sign, x);
    return Patch(hn::Xor(result, hn::And(sign, hn::SignBit(d))), valid, x, x,
                 Exact());
  }
};

struct Atan2 {
  struct Exact {
    double operator()(double y, double x) const { return std::atan2(y, x); }
  };

  static HWY_INLINE Doubles Apply(Doubles y, Doubles x) {
    using V = Doubles;
    constexpr double kPi = std::numbers::pi;
    const V low = hn::Min(hn::Abs(x), hn::Abs(y));
    const V high = hn::Max(hn::Abs(x), hn::Abs(y));
    const V sum = hn::Add(hn::Abs(x), hn::Abs(y));
    const auto valid = hn::And(hn::Gt(sum, Constant<V>(0x1p-1000)),
                               hn::Lt(sum, Constant<V>(0x1p1000)));
    // Past pi / 8, the angle is measured from pi / 4.
    const auto past =
        hn::Gt(low, hn::Mul(high, Constant<V>(std::numbers::sqrt2 - 1)));
    const V t = hn::Div(hn::IfThenElse(past, hn::Sub(low, high), low),
                        hn::IfThenElse(past, sum, high));
    const V z = hn::Mul(t, t);
    const V series = Polynomial(
        z, -0.3333333333333333, 0.19999999999995513, -0.1428571428466518,
        0.11111111015146714, -0.0909090457366906, 0.07692183087342026,
        -0.06664509989818045, 0.058581362519061465, -0.05085383488842831,
        0.03922974453661223, -0.019174543572021332);
    V angle = hn::Add(hn::MulAdd(hn::Mul(z, t), series, t),
                      hn::IfThenElseZero(past, Constant<V>(kPi / 4)));
    angle = hn::IfThenElse(hn::Gt(hn::Abs(y), hn::Abs(x)),
                           hn::Sub(Constant<V>(kPi / 2), angle), angle);
    angle = hn::IfNegativeThenElse(x, hn::Sub(Constant<V>(kPi), angle), angle);
    return Patch(hn::CopySign(angle, y), valid, y, x, Exact());
  }
};

struct Pow {
  struct Exact {
    double operator()(double x, double y) const { return std::pow(x, y); }
  };

  static HWY_INLINE double Apply(double x, double y) {
    return y == 2 ? x * x : std::pow(x, y);
  }
  // Only accurate enough for f32.
  static HWY_INLINE Doubles Apply(Doubles x, Doubles y) {
    const Tag<double> d;
    if (hn::AllTrue(d, hn::Eq(y, Constant<Doubles>(2)))) return hn::Mul(x, x);
    const auto valid = hn::And(hn::And(hn::IsFinite(x), hn::IsFinite(y)),
                               hn::Ne(y, hn::Zero(d)));
    Doubles power = Exp(hn::Mul(y, Log::Apply(hn::Abs(x))));
    power =
        hn::IfThenElse(hn::Eq(y, Constant<Doubles>(2)), hn::Mul(x, x), power);
    const Doubles half = hn::Mul(y, Constant<Doubles>(0.5));
    const auto whole = hn::Eq(hn::Trunc(y), y);
    const auto odd = hn::And(whole, hn::Ne(hn::Trunc(half), half));
    power = hn::IfThenElse(odd, hn::CopySignToAbs(power, x), power);
    power = hn::IfThenElse(hn::AndNot(whole, hn::Lt(x, hn::Zero(d))),
                           hn::NaN(d), power);
    return Patch(power, valid, x, y, Exact());
  }
};

// A Loop over f32 of a function of f64 vectors.
template <int kArity, typename F>
void WidenedLoop(void* out, const void* first, const void* second,
                 const void* /*third*/, int64_t count, int uniform) {
  const Tag<double> d;
  const hn::Rebind<float, Tag<double>> f;
  Argument<float> a(first, uniform & 1);
  Argument<float> b(second, uniform & 2);
  auto* to = static_cast<float*>(out);
  for (const float* end = to + count; to != end; to += kGranule) {
    HWY_UNROLL(1)
    for (int64_t i = 0; i < kGranule; i += kLanes<double>) {
      Doubles x = hn::PromoteTo(d, hn::LoadU(f, a.data + i));
      if constexpr (kArity == 1) {
        x = F::Apply(x);
      } else {
        x = F::Apply(x, hn::PromoteTo(d, hn::LoadU(f, b.data + i)));
      }
      hn::StoreU(hn::DemoteTo(f, x), f, to + i);
    }
    a.Advance();
    if constexpr (kArity > 1) b.Advance();
  }
}

template <typename F>
void InstallUnary(ByDType<Loop>& loops) {
  loops[DType::kF32] = VectorLoop<float, 1, F>;
  loops[DType::kF64] = VectorLoop<double, 1, F>;
}

template <Op kOp>
void InstallTrigonometric(Routines& routines) {
  ByDType<Loop>& loops = routines.loops[kOp];
  loops[DType::kF32] = WidenedLoop<1, Trigonometric<kOp, true>>;
  loops[DType::kF64] = VectorLoop<double, 1, Trigonometric<kOp, false>>;
}

}  // namespace

void InstallMath(Routines& routines) {
  auto& loops = routines.loops;
  InstallUnary<Exponential>(loops[Op::kExp]);
  InstallUnary<Expm1>(loops[Op::kExpm1]);
  InstallUnary<Tanh>(loops[Op::kTanh]);
  InstallUnary<Log>(loops[Op::kLog]);
  InstallUnary<Log1p>(loops[Op::kLog1p]);
  InstallUnary<Log2>(loops[Op::kLog2]);
  InstallUnary<Log10>(loops[Op::kLog10]);
  InstallTrigonometric<Op::kSin>(routines);
  InstallTrigonometric<Op::kCos>(routines);
  InstallTrigonometric<Op::kTan>(routines);
  loops[Op::kErf][DType::kF32] = VectorLoop<float, 1, Erf>;
  loops[Op::kErf][DType::kF64] = ElementLoop<double, double, 1, Erf>;
  loops[Op::kAtan2][DType::kF32] = WidenedLoop<2, Atan2>;
  loops[Op::kAtan2][DType::kF64] = VectorLoop<double, 2, Atan2>;
  loops[Op::kPow][DType::kF32] = WidenedLoop<2, Pow>;
  loops[Op::kPow][DType::kF64] = ElementLoop<double, double, 2, Pow>;
}

}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
