// Op::kCast.

#include <cstdint>
#include <limits>
#include <type_traits>

#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/core/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/casts.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/cache_control.h"
#include "hwy/highway.h"
#include "strida/device/cpu/simd/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {
namespace {

template <typename To>
struct Cast {
  template <typename From>
  static HWY_INLINE To Apply(From x) {
    if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
      constexpr To kMin = std::numeric_limits<To>::min();
      constexpr To kMax = std::numeric_limits<To>::max();
      constexpr From kBeyond = static_cast<From>((kMax >> 1) + 1) * 2;
      From safe = x < static_cast<From>(kMin) ? static_cast<From>(kMin) : x;
      safe = safe < kBeyond ? safe : 0;  // Also NaN.
      return x >= kBeyond ? kMax : static_cast<To>(safe);
    } else {
      return static_cast<To>(x);
    }
  }
};

struct IsNonZero {
  template <typename From>
  static HWY_INLINE uint8_t Apply(From x) {
    return x != 0;
  }
};

// Casts between a vector of f32 and as many 16-bit floats.
using Bits16 = hn::Rebind<uint16_t, Tag<float>>;

struct BrainFloat {
  static HWY_INLINE Vector<float> Widen(hn::Vec<Bits16> bits) {
    return hn::BitCast(Tag<float>(),
                       hn::ShiftLeft<16>(hn::PromoteTo(Tag<uint32_t>(), bits)));
  }
  static HWY_INLINE hn::Vec<Bits16> Narrow(Vector<float> x) {
    const Tag<int32_t> d;
    const auto bits = hn::BitCast(d, x);
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(d, 1));
    const auto rounded = hn::IfThenElse(
        hn::RebindMask(d, hn::IsNaN(x)), hn::Or(bits, hn::Set(d, 0x400000)),
        hn::Add(hn::Add(bits, hn::Set(d, 0x7fff)), odd));
    return hn::BitCast(Bits16(), hn::DemoteTo(hn::RebindToSigned<Bits16>(),
                                              hn::ShiftRight<16>(rounded)));
  }
};

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
struct HalfFloat {
  using D = hn::Rebind<hwy::float16_t, Tag<float>>;
  static HWY_INLINE Vector<float> Widen(hn::Vec<Bits16> bits) {
    return hn::PromoteTo(Tag<float>(), hn::BitCast(D(), bits));
  }
  static HWY_INLINE hn::Vec<Bits16> Narrow(Vector<float> x) {
    return hn::BitCast(Bits16(), hn::DemoteTo(D(), x));
  }
};
#else
// Highway's emulation does not promise infinities, NaN or ties to even.
struct HalfFloat {
  static HWY_INLINE Vector<float> Widen(hn::Vec<Bits16> half) {
    const Tag<float> f;
    const Tag<uint32_t> u;
    const auto bits = hn::PromoteTo(u, half);
    const auto magnitude = hn::ShiftLeft<13>(hn::And(bits, hn::Set(u, 0x7fff)));
    auto x = hn::Mul(hn::BitCast(f, magnitude), hn::Set(f, 0x1p112F));
    x = hn::IfThenElse(hn::Ge(x, hn::Set(f, 65536.0F)), hn::Or(x, hn::Inf(f)),
                       x);
    return hn::CopySignToAbs(x, hn::BitCast(f, hn::ShiftLeft<16>(bits)));
  }
  static HWY_INLINE hn::Vec<Bits16> Narrow(Vector<float> x) {
    const Tag<float> f;
    const Tag<int32_t> d;
    const auto magnitude = hn::Min(hn::Abs(x), hn::Set(f, 65536.0F));
    // Adding 2^13 times its leading bit rounds it to half precision.
    const auto lead =
        hn::Max(hn::And(magnitude, hn::Inf(f)), hn::Set(f, 0x1p-14F));
    const auto sum =
        hn::BitCast(d, hn::Add(magnitude, hn::Mul(lead, hn::Set(f, 0x1p13F))));
    const auto finite =
        hn::Add(hn::And(sum, hn::Set(d, 0xfff)),
                hn::Sub(hn::ShiftRight<13>(hn::BitCast(d, lead)),
                        hn::Set(d, 113 << 10)));
    const auto bits = hn::BitCast(d, x);
    const auto nan = hn::OrAnd(hn::Set(d, 0x7e00), hn::ShiftRight<13>(bits),
                               hn::Set(d, 0x3ff));
    const auto half =
        hn::OrAnd(hn::IfThenElse(hn::RebindMask(d, hn::IsNaN(x)), nan, finite),
                  hn::ShiftRight<16>(bits), hn::Set(d, -0x8000));
    return hn::BitCast(Bits16(),
                       hn::DemoteTo(hn::RebindToSigned<Bits16>(), half));
  }
};
#endif

template <typename Format>
void Widen(void* out, const void* in, const void* /*b*/, const void* /*c*/,
           int64_t count, int /*uniform*/) {
  for (int64_t i = 0; i < count; i += kLanes<float>) {
    const auto bits = hn::LoadU(Bits16(), static_cast<const uint16_t*>(in) + i);
    hn::StoreU(Format::Widen(bits), Tag<float>(), static_cast<float*>(out) + i);
  }
}

template <typename Format>
void Narrow(void* out, const void* in, const void* /*b*/, const void* /*c*/,
            int64_t count, int /*uniform*/) {
  for (int64_t i = 0; i < count; i += kLanes<float>) {
    const auto x = hn::LoadU(Tag<float>(), static_cast<const float*>(in) + i);
    hn::StoreU(Format::Narrow(x), Bits16(), static_cast<uint16_t*>(out) + i);
  }
}

#if HWY_TARGET == HWY_SCALAR
constexpr Loop kNarrowToBrainFloat = Narrow<BrainFloat>;
#else
// Rounds two vectors at a time, with the work for NaN out of the way.
void NarrowPairs(void* out, const void* in, const void* b, const void* c,
                 int64_t count, int uniform) {
  const hn::CappedTag<float, kGranule / 2> f;
  const hn::RebindToSigned<decltype(f)> d;
  const hn::Repartition<int16_t, decltype(f)> halves;
  constexpr int64_t kN = hn::MaxLanes(decltype(f)());
  const auto round = [&](hn::Vec<decltype(f)> x) HWY_ATTR {
    const auto bits = hn::BitCast(d, x);
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(d, 1));
    return hn::ShiftRight<16>(hn::Add(hn::Add(bits, hn::Set(d, 0x7fff)), odd));
  };
  for (int64_t first = 0; first < count; first += kGranule) {
    const float* from = static_cast<const float*>(in) + first;
    int16_t* to = static_cast<int16_t*>(out) + first;
    hwy::Prefetch(from + 16 * kGranule);
    hwy::Prefetch(from + 16 * kGranule + kGranule / 2);
    auto nan = hn::MaskFalse(f);
    for (int64_t i = 0; i < kGranule; i += 2 * kN) {
      const auto low = hn::LoadU(f, from + i);
      const auto high = hn::LoadU(f, from + i + kN);
      nan = hn::Or(nan, hn::IsEitherNaN(low, high));
      hn::StoreU(hn::OrderedDemote2To(halves, round(low), round(high)), halves,
                 to + i);
    }
    if (HWY_UNLIKELY(!hn::AllFalse(f, nan))) {
      Narrow<BrainFloat>(to, from, b, c, kGranule, uniform);
    }
  }
}
constexpr Loop kNarrowToBrainFloat = NarrowPairs;
#endif

// An integer to a wider one, or one of at most 16 bits to f32.
template <typename To, typename From>
void Promote(void* out, const void* in, const void* /*b*/, const void* /*c*/,
             int64_t count, int /*uniform*/) {
  using Wide = std::conditional_t<std::is_signed_v<From>, hwy::MakeSigned<To>,
                                  hwy::MakeUnsigned<To>>;
  const Tag<To> d;
  const hn::Rebind<From, Tag<To>> narrow;
  for (int64_t first = 0; first < count; first += kGranule) {
    HWY_UNROLL(4)
    for (int64_t i = first; i < first + kGranule; i += kLanes<To>) {
      const auto wide = hn::PromoteTo(
          Tag<Wide>(), hn::LoadU(narrow, static_cast<const From*>(in) + i));
      if constexpr (std::is_integral_v<To>) {
        hn::StoreU(hn::BitCast(d, wide), d, static_cast<To*>(out) + i);
      } else {
        hn::StoreU(hn::ConvertTo(d, hn::BitCast(Tag<int32_t>(), wide)), d,
                   static_cast<To*>(out) + i);
      }
    }
  }
}

// f32 to an integer of at most 16 bits, which quantizing ends with.
template <typename To>
void Demote(void* out, const void* in, const void* /*b*/, const void* /*c*/,
            int64_t count, int /*uniform*/) {
  const Tag<float> f;
  const hn::Rebind<To, Tag<float>> narrow;
  const auto low = hn::Set(f, std::numeric_limits<To>::min());
  const auto high = hn::Set(f, std::numeric_limits<To>::max());
  for (int64_t first = 0; first < count; first += kGranule) {
    HWY_UNROLL(4)
    for (int64_t i = first; i < first + kGranule; i += kLanes<float>) {
      const auto x = hn::LoadU(f, static_cast<const float*>(in) + i);
      const auto safe =
          hn::IfThenZeroElse(hn::IsNaN(x), hn::Min(hn::Max(x, low), high));
      hn::StoreU(
          hn::DemoteTo(narrow, hn::ConvertInRangeTo(Tag<int32_t>(), safe)),
          narrow, static_cast<To*>(out) + i);
    }
  }
}

// Integer casts that give the same bits share one loop.
template <typename From, typename To>
constexpr Loop CastLoop() {
  if constexpr (std::is_integral_v<From> && std::is_integral_v<To>) {
    using Out = std::make_unsigned_t<To>;
    if constexpr (sizeof(To) > sizeof(From)) {
      return Promote<Out, From>;
    } else {
      return ElementLoop<Out, std::make_unsigned_t<From>, 1, Cast<Out>>;
    }
  } else if constexpr (sizeof(From) <= 2 && std::is_same_v<To, float>) {
    return Promote<To, From>;
  } else if constexpr (std::is_same_v<From, float> && sizeof(To) <= 2) {
    return Demote<To>;
  } else {
    return ElementLoop<To, From, 1, Cast<To>>;
  }
}

template <typename... Types>
struct Numbers {
  template <typename From>
  static void InstallFrom(ByDType<Loop>& casts) {
    casts[DType::kBool] = ElementLoop<uint8_t, From, 1, IsNonZero>;
    ((casts[kDTypeOf<Types>] = CastLoop<From, Types>()), ...);
  }
  static void Install(Routines& routines) {
    (InstallFrom<Types>(routines.casts[kDTypeOf<Types>]), ...);
  }
};

}  // namespace

void InstallCasts(Routines& routines) {
  Numbers<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t,
          uint64_t, float, double>::Install(routines);
  auto& casts = routines.casts;
  casts[DType::kBool] = casts[DType::kU8];
  casts[DType::kF16][DType::kF32] = Widen<HalfFloat>;
  casts[DType::kF32][DType::kF16] = Narrow<HalfFloat>;
  casts[DType::kBF16][DType::kF32] = Widen<BrainFloat>;
  casts[DType::kF32][DType::kBF16] = kNarrowToBrainFloat;
}

}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
