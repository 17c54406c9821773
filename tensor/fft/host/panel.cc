#include "strida/tensor/fft/host/panel.h"

#include <complex>
#include <cstdint>
#include <numbers>
#include <tuple>

#include "strida/tensor/fft/lengths.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/fft/host/panel.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/highway.h"
#include "strida/tensor/fft/host/copies-inl.h"
#include "strida/tensor/simd/for_targets.h"

HWY_BEFORE_NAMESPACE();
namespace strida::fft::internal::HWY_NAMESPACE {
namespace {

// A vector of complex numbers.
template <typename T>
struct Numbers {
  static HWY_INLINE Numbers Of(const Element<T>& element, int64_t lane,
                               bool is_swapped = false) {
    return {hn::Load(Tag<T>(), element.part[is_swapped ? 1 : 0] + lane),
            hn::Load(Tag<T>(), element.part[is_swapped ? 0 : 1] + lane)};
  }
  static HWY_INLINE Numbers All(const std::complex<T>& z) {
    const T* const parts = reinterpret_cast<const T*>(&z);
    return {hn::Set(Tag<T>(), parts[0]), hn::Set(Tag<T>(), parts[1])};
  }
  HWY_INLINE void Put(Element<T>& element, int64_t lane,
                      bool is_swapped = false) const {
    hn::Store(re, Tag<T>(), element.part[is_swapped ? 1 : 0] + lane);
    hn::Store(im, Tag<T>(), element.part[is_swapped ? 0 : 1] + lane);
  }

  HWY_INLINE Numbers operator+(const Numbers& z) const {
    return {hn::Add(re, z.re), hn::Add(im, z.im)};
  }
  HWY_INLINE Numbers operator-(const Numbers& z) const {
    return {hn::Sub(re, z.re), hn::Sub(im, z.im)};
  }
  HWY_INLINE Numbers operator*(const Numbers& z) const {
    return {hn::NegMulAdd(im, z.im, hn::Mul(re, z.re)),
            hn::MulAdd(im, z.re, hn::Mul(re, z.im))};
  }
  HWY_INLINE Numbers PlusI(const Numbers& z) const {
    return {hn::Sub(re, z.im), hn::Add(im, z.re)};
  }
  HWY_INLINE Numbers MinusI(const Numbers& z) const {
    return {hn::Add(re, z.im), hn::Sub(im, z.re)};
  }
  HWY_INLINE Numbers Plus(Vector<T> weight, const Numbers& z) const {
    return {hn::MulAdd(weight, z.re, re), hn::MulAdd(weight, z.im, im)};
  }
  HWY_INLINE Numbers Minus(Vector<T> weight, const Numbers& z) const {
    return {hn::NegMulAdd(weight, z.re, re), hn::NegMulAdd(weight, z.im, im)};
  }

  Vector<T> re, im;
};

// One vector of each element that a butterfly replaces.
template <typename T, bool kIsTwiddled>
struct Wings {
  HWY_INLINE Numbers<T> Get(int64_t i) const {
    const auto z = Numbers<T>::Of(first[i * span], lane);
    if (!kIsTwiddled || i == 0) return z;
    return z * Numbers<T>::All(twiddles[i - 1]);
  }
  HWY_INLINE void Set(int64_t i, const Numbers<T>& z) const {
    z.Put(first[i * span], lane);
  }

  Element<T>* first;
  int64_t span, lane;
  const std::complex<T>* twiddles;
};

template <typename T>
struct Four {
  Numbers<T> at[4];
};

template <typename T>
HWY_INLINE Four<T> TransformOf(const Numbers<T>& a, const Numbers<T>& b,
                               const Numbers<T>& c, const Numbers<T>& d) {
  const Numbers<T> even = a + c, odd = b + d;
  const Numbers<T> across = a - c, turned = b - d;
  return {
      {even + odd, across.MinusI(turned), even - odd, across.PlusI(turned)}};
}

// Of the four wings that are `step` apart.
template <typename T, bool kIsTwiddled>
HWY_INLINE Four<T> TransformOf(const Wings<T, kIsTwiddled>& x, int first,
                               int step) {
  return TransformOf(x.Get(first), x.Get(first + step), x.Get(first + 2 * step),
                     x.Get(first + 3 * step));
}

template <typename T, bool kIsTwiddled>
HWY_INLINE void SetFour(const Wings<T, kIsTwiddled>& x, int first, int step,
                        const Four<T>& four) {
  HWY_UNROLL(4)
  for (int i = 0; i < 4; ++i) x.Set(first + i * step, four.at[i]);
}

template <typename T, bool kIsTwiddled>
HWY_INLINE void Butterfly8(const Wings<T, kIsTwiddled>& x) {
  const Four<T> even = TransformOf(x, 0, 2), odd = TransformOf(x, 1, 2);
  const Vector<T> root = hn::Set(Tag<T>(), std::numbers::sqrt2_v<T> / 2);
  const Numbers<T> first = odd.at[1].MinusI(odd.at[1]);
  const Numbers<T> third = odd.at[3].PlusI(odd.at[3]);
  x.Set(0, even.at[0] + odd.at[0]);
  x.Set(4, even.at[0] - odd.at[0]);
  x.Set(1, even.at[1].Plus(root, first));
  x.Set(5, even.at[1].Minus(root, first));
  x.Set(2, even.at[2].MinusI(odd.at[2]));
  x.Set(6, even.at[2].PlusI(odd.at[2]));
  x.Set(3, even.at[3].Minus(root, third));
  x.Set(7, even.at[3].Plus(root, third));
}

template <typename T>
HWY_INLINE void Butterfly16(const Wings<T, false>& x,
                            const std::complex<T>* roots) {
  const Four<T> a = TransformOf(x, 0, 4), b = TransformOf(x, 1, 4);
  const Four<T> c = TransformOf(x, 2, 4), d = TransformOf(x, 3, 4);
  SetFour(x, 0, 4, TransformOf(a.at[0], b.at[0], c.at[0], d.at[0]));
  HWY_UNROLL(3)
  for (int64_t k = 1; k < 4; ++k) {
    const Numbers<T> third = k == 2
                                 ? Numbers<T>{c.at[k].im, hn::Neg(c.at[k].re)}
                                 : c.at[k] * Numbers<T>::All(roots[2 * k]);
    SetFour(x, static_cast<int>(k), 4,
            TransformOf(a.at[k], b.at[k] * Numbers<T>::All(roots[k]), third,
                        d.at[k] * Numbers<T>::All(roots[3 * k])));
  }
}

// Outputs k and radix - k share their products. A kRadix of 0 stands for any.
template <int kRadix, typename T, bool kIsTwiddled>
HWY_INLINE void OddButterfly(const Wings<T, kIsTwiddled>& x, int64_t radix,
                             const std::complex<T>* roots) {
  constexpr int kMostPairs = (kRadix == 0 ? kMaxRadix : kRadix) / 2;
  // So many outputs at once keep the multipliers busy.
  constexpr int kAtOnce = kRadix == 0 ? 2 : kMostPairs;
  const int64_t pairs = radix / 2;
  Numbers<T> sums[kMostPairs], differences[kMostPairs];
  const Numbers<T> first = x.Get(0);
  const Numbers<T> zero = {hn::Zero(Tag<T>()), hn::Zero(Tag<T>())};
  Numbers<T> total = first;
  for (int64_t j = 0; j < pairs; ++j) {
    const Numbers<T> a = x.Get(j + 1), b = x.Get(radix - 1 - j);
    sums[j] = a + b;
    differences[j] = a - b;
    total = total + sums[j];
  }
  x.Set(0, total);
  for (int64_t k = 1; k <= pairs; k += kAtOnce) {
    Numbers<T> even[kAtOnce], odd[kAtOnce];
    int64_t power[kAtOnce] = {};
    for (int i = 0; i < kAtOnce; ++i) {
      even[i] = first;
      odd[i] = zero;
    }
    for (int64_t j = 0; j < pairs; ++j) {
      HWY_UNROLL(3)
      for (int i = 0; i < kAtOnce; ++i) {
        power[i] += k + i;
        if (power[i] >= radix) power[i] -= radix;
        const auto root = Numbers<T>::All(roots[power[i]]);
        even[i] = even[i].Plus(root.re, sums[j]);
        odd[i] = odd[i].Plus(root.im, differences[j]);
      }
    }
    HWY_UNROLL(3)
    for (int i = 0; i < kAtOnce; ++i) {
      if (k + i > pairs) continue;
      x.Set(k + i, even[i].PlusI(odd[i]));
      x.Set(radix - k - i, even[i].MinusI(odd[i]));
    }
  }
}

template <int kRadix, typename T, bool kIsTwiddled>
HWY_INLINE void Butterfly(Wings<T, kIsTwiddled> x, int64_t radix,
                          const std::complex<T>* roots, int64_t lanes) {
  for (; x.lane < LaneEnd<T>(lanes); x.lane += kWidth<T>) {
    if constexpr (kRadix == 2) {
      const Numbers<T> a = x.Get(0), b = x.Get(1);
      x.Set(0, a + b);
      x.Set(1, a - b);
    } else if constexpr (kRadix == 4) {
      SetFour(x, 0, 1, TransformOf(x, 0, 1));
    } else if constexpr (kRadix == 8) {
      Butterfly8(x);
    } else if constexpr (kRadix == 16) {
      Butterfly16(x, roots);
    } else {
      OddButterfly<kRadix>(x, radix, roots);
    }
  }
}

template <int kRadix, typename T>
HWY_NOINLINE void JoinBy(const Stage<T>& stage, Element<T>* panel,
                         int64_t count, int64_t lanes) {
  constexpr bool kIsFirst = kRadix == 2 || kRadix == 16;
  const int64_t radix = kRadix == 0 ? stage.radix : kRadix;
  const int64_t span = kIsFirst ? 1 : stage.span;
  const std::complex<T>* const roots = stage.roots;
  for (int64_t start = 0; start < count; start += radix * span) {
    Butterfly<kRadix>(Wings<T, false>{panel + start, span, 0, nullptr}, radix,
                      roots, lanes);
    if constexpr (!kIsFirst) {
      const std::complex<T>* twiddles = stage.twiddles;
      for (int64_t j = 1; j < span; ++j, twiddles += radix - 1) {
        Butterfly<kRadix>(Wings<T, true>{panel + start + j, span, 0, twiddles},
                          radix, roots, lanes);
      }
    }
  }
}

template <typename T>
void Join(const Stage<T>& stage, Element<T>* panel, int64_t count,
          int64_t lanes) {
  switch (stage.radix) {
    case 2:
      return JoinBy<2>(stage, panel, count, lanes);
    case 3:
      return JoinBy<3>(stage, panel, count, lanes);
    case 4:
      return JoinBy<4>(stage, panel, count, lanes);
    case 5:
      return JoinBy<5>(stage, panel, count, lanes);
    case 7:
      return JoinBy<7>(stage, panel, count, lanes);
    case 8:
      return JoinBy<8>(stage, panel, count, lanes);
    case 16:
      return JoinBy<16>(stage, panel, count, lanes);
    default:
      return JoinBy<0>(stage, panel, count, lanes);
  }
}

template <typename T>
HWY_INLINE Numbers<T> Times(Numbers<T> z, const Factors<T>& factors, int64_t i,
                            int64_t lane) {
  if (factors.common != nullptr) z = z * Numbers<T>::All(factors.common[i]);
  if (factors.by_lane != nullptr) {
    z = z * Numbers<T>::Of(factors.by_lane[i], lane);
  }
  return z;
}

template <typename T>
void Multiply(Sequence<T> from, Factors<T> factors, Sequence<T> to,
              int64_t count, int64_t lanes) {
  const Sequence<T> source = from, target = to;  // Which no store can change.
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t lane = 0; lane < LaneEnd<T>(lanes); lane += kWidth<T>) {
      Times(Numbers<T>::Of(source[i], lane, source.is_swapped), factors, i,
            lane)
          .Put(target[i], lane, target.is_swapped);
    }
  }
}

template <typename T>
void Untangle(const Untangling<T>& untangling, int64_t lanes) {
  const Untangling<T> u = untangling;  // Which no store can change.
  const Vector<T> real = hn::Set(Tag<T>(), u.weights[0]);
  const Vector<T> imag = hn::Set(Tag<T>(), u.weights[1]);
  const Vector<T> turn = hn::Set(Tag<T>(), u.turn);
  for (int64_t i = 0; i < u.pairs; ++i) {
    Element<T>&low = u.sequence[i], &high = u.sequence[u.last - i];
    for (int64_t lane = 0; lane < LaneEnd<T>(lanes); lane += kWidth<T>) {
      const auto a = Numbers<T>::Of(low, lane), b = Numbers<T>::Of(high, lane);
      const Vector<T> re = hn::Mul(b.re, real), im = hn::Mul(b.im, imag);
      const Numbers<T> sum = {hn::MulAdd(a.re, real, re),
                              hn::MulSub(a.im, imag, im)};
      const Numbers<T> difference =
          Times<T>({hn::MulSub(a.re, real, re), hn::MulAdd(a.im, imag, im)},
                   u.factors, i, lane);
      Numbers<T>{hn::NegMulAdd(turn, difference.re, sum.re),
                 hn::MulSub(turn, difference.im, sum.im)}
          .Put(high, lane);
      sum.Plus(turn, difference).Put(low, lane);
    }
  }
}

template <typename T>
constexpr PanelLoops<T> kLoops = {Load<T>, Store<T>, Join<T>, Multiply<T>,
                                  Untangle<T>};
constexpr std::tuple kRoutines = {&kLoops<float>, &kLoops<double>};

}  // namespace
}  // namespace strida::fft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strida::fft::internal {

template <typename T>
const PanelLoops<T>& LoopsFor(int64_t targets) {
  const auto both = [&] { STRIDA_RETURN_BEST_ROUTINES(targets); }();
  return *std::get<const PanelLoops<T>*>(both);
}

template const PanelLoops<float>& LoopsFor(int64_t);
template const PanelLoops<double>& LoopsFor(int64_t);

}  // namespace strida::fft::internal
#endif
