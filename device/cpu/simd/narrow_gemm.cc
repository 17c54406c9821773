#include "strida/device/cpu/simd/narrow_gemm.h"

#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/core/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/narrow_gemm.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/highway.h"
#include "strida/device/cpu/simd/dots-inl.h"
#include "strida/device/cpu/simd/loops-inl.h"
#include "strida/device/cpu/simd/terms-inl.h"
#include "strida/device/cpu/simd/tiles-inl.h"
#include "strida/tensor/simd/for_targets.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR
constexpr std::span<const NarrowGemm> kRoutines;
#else

// A vector of sums, seen as another type.
template <typename T>
using Within = hn::Repartition<T, Tag<uint32_t>>;

// The four bytes at `run`, in every lane of the sums.
template <typename T>
HWY_INLINE hn::Vec<Within<T>> RepeatedRun(const void* run) {
  uint32_t word;
  std::memcpy(&word, run, sizeof(word));
  return hn::BitCast(Within<T>(), hn::Set(Tag<uint32_t>(), word));
}

// Only for targets with an instruction: Highway's emulation loses infinities.
struct FloatByHalf : PlainTerms<float> {
  using B = uint16_t;

  template <typename Load>
  static HWY_INLINE Vector<float> Right(Load load, const B* b, int /*part*/) {
    const Tag<float> d;
    return hn::PromoteTo(d,
                         hn::BitCast(hn::Rebind<hwy::float16_t, Tag<float>>(),
                                     load(hn::Rebind<B, Tag<float>>(), b)));
  }
};

// A shift widens the first of a pair, and a mask the second.
struct FloatByBrainFloat : PlainTerms<float> {
  using B = uint16_t;
  static constexpr int kRun = 2;
  static constexpr int kParts = 2;

  static HWY_INLINE Vector<float> Repeated(const float* a, int part) {
    return hn::Set(Tag<float>(), a[part]);
  }
  template <typename Load>
  static HWY_INLINE Vector<float> Left(Load load, const float* a, int part) {
    const Tag<float> d;
    const auto low = load(d, a);
    const auto high = load(d, a, kLanes<float>);
    return part == 0 ? hn::ConcatEven(d, high, low)
                     : hn::ConcatOdd(d, high, low);
  }
  template <typename Load>
  static HWY_INLINE Vector<float> Right(Load load, const B* b, int part) {
    const Tag<uint32_t> d;
    const auto pairs = hn::BitCast(d, load(Within<B>(), b));
    return hn::BitCast(Tag<float>(),
                       part == 0 ? hn::ShiftLeft<16>(pairs)
                                 : hn::And(pairs, hn::Set(d, 0xffff0000)));
  }
};

// Terms for an instruction that takes a whole run from each side.
template <typename OfA, typename OfB, typename OfSum>
struct WholeRuns {
  using A = OfA;
  using B = OfB;
  using Sum = OfSum;
  static constexpr int kRun = sizeof(Sum) / sizeof(B);
  static constexpr int kParts = 1;

  static HWY_INLINE auto Repeated(const A* a, int /*part*/) {
    return RepeatedRun<A>(a);
  }
  template <typename Load>
  static HWY_INLINE auto Left(Load load, const A* a, int /*part*/) {
    return load(Within<A>(), a);
  }
  template <typename Load>
  static HWY_INLINE auto Right(Load load, const B* b, int /*part*/) {
    return load(Within<B>(), b);
  }
};

#if HWY_NATIVE_DOT_BF16
struct BrainFloats : WholeRuns<uint16_t, uint16_t, float> {
  static HWY_INLINE Vector<float> MulAdd(hn::Vec<Within<A>> left,
                                         hn::Vec<Within<B>> right,
                                         Vector<float> sums) {
    const Within<hwy::bfloat16_t> d;
    Vector<float> unused = hn::Zero(Tag<float>());
    return hn::ReorderWidenMulAccumulate(Tag<float>(), hn::BitCast(d, right),
                                         hn::BitCast(d, left), sums, unused);
  }
};
#endif

#if (HWY_TARGET & (HWY_AVX3_ZEN4 | HWY_AVX3_DL | HWY_NEON_BF16)) != 0
template <typename A, typename B>
struct Bytes : WholeRuns<A, B, uint32_t> {
  static HWY_INLINE Vector<uint32_t> MulAdd(hn::Vec<Within<A>> left,
                                            hn::Vec<Within<B>> right,
                                            Vector<uint32_t> sums) {
    const Tag<int32_t> d;
    auto result = hn::BitCast(d, sums);
    if constexpr (std::is_signed_v<B>) {
      result = hn::SumOfMulQuadAccumulate(d, left, right, result);
    } else {
      result = hn::SumOfMulQuadAccumulate(d, right, left, result);
    }
    return hn::BitCast(Tag<uint32_t>(), result);
  }
};
#else
// The even bytes and then the odd ones, as 16 bits: x86's instruction for pairs
// of bytes would saturate.
template <typename A, typename B>
struct Bytes : WholeRuns<A, B, uint32_t> {
  using Wide = hn::Vec<Within<int16_t>>;
  static constexpr int kParts = 2;

  template <typename V>
  static HWY_INLINE Wide Widen(V bytes, int part) {
    const Within<hwy::MakeWide<hn::TFromV<V>>> d;
    return hn::BitCast(Within<int16_t>(), part == 0
                                              ? hn::PromoteEvenTo(d, bytes)
                                              : hn::PromoteOddTo(d, bytes));
  }
  static HWY_INLINE Wide Repeated(const A* a, int part) {
    return Widen(RepeatedRun<A>(a), part);
  }
  template <typename Load>
  static HWY_INLINE Wide Left(Load load, const A* a, int part) {
    return Widen(load(Within<A>(), a), part);
  }
  template <typename Load>
  static HWY_INLINE Wide Right(Load load, const B* b, int part) {
    return Widen(load(Within<B>(), b), part);
  }
  static HWY_INLINE Vector<uint32_t> MulAdd(Wide left, Wide right,
                                            Vector<uint32_t> sums) {
    const auto terms = hn::WidenMulPairwiseAdd(Tag<int32_t>(), left, right);
    sums = hn::Add(sums, hn::BitCast(Tag<uint32_t>(), terms));
    // Or else the compiler puts off the additions, and spills their terms.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
    asm volatile("" : "+v"(sums.raw));
#elif HWY_TARGET_IS_NEON
    asm volatile("" : "+w"(sums.raw));
#endif
    return sums;
  }
};
#endif

// Writes one step of a panel, from kRun rows of its width.
template <int kRun, typename U>
HWY_INLINE void InterleaveRows(const U* in, int64_t pitch, U* out) {
  constexpr int64_t kWidth = kPanelWidth<uint32_t>;
  const hn::CappedTag<U, kWidth> d;
  HWY_UNROLL(2)
  for (int64_t j = 0; j < kWidth; j += hn::MaxLanes(d)) {
    const auto row = [&](int i)
                         HWY_ATTR { return hn::LoadU(d, in + i * pitch + j); };
    if constexpr (kRun == 1) {
      hn::StoreU(row(0), d, out + j);
    } else if constexpr (kRun == 2) {
      hn::StoreInterleaved2(row(0), row(1), d, out + 2 * j);
    } else {
      hn::StoreInterleaved4(row(0), row(1), row(2), row(3), d, out + 4 * j);
    }
  }
}

// The same from fewer rows or columns, and zeros.
template <int kRun, typename U>
HWY_NOINLINE void InterleaveEdge(const U* in, int64_t pitch, int64_t rows,
                                 int64_t columns, U* out) {
  constexpr int64_t kWidth = kPanelWidth<uint32_t>;
  U padded[kRun * kWidth] = {};
  for (int64_t i = 0; i < rows; ++i) {
    std::memcpy(padded + i * kWidth, in + i * pitch, columns * sizeof(U));
  }
  InterleaveRows<kRun>(padded, kWidth, out);
}

// Works down a few rows at a time, so that both sides move in runs.
template <typename U, int kRun>
void Pack(const Rows& b, void* panels, int64_t panel_stride) {
  constexpr int64_t kWidth = kPanelWidth<uint32_t>;
  constexpr int64_t kBand = 8;
  const auto [data, pitch, rows, columns] = b;
  const int64_t band_bytes = kBand * pitch * static_cast<int64_t>(sizeof(U));
  for (int64_t first = 0; first < rows; first += kBand) {
    const int64_t count = HWY_MIN(kBand, rows - first);
    const U* in = static_cast<const U*>(data) + first * pitch;
    U* out = static_cast<U*>(panels) + first * kWidth;
    for (int64_t j = 0; j < columns; j += kWidth, out += panel_stride) {
      HWY_UNROLL(1)
      for (int64_t i = 0; i < count; i += kRun) {
        const U* from = in + i * pitch + j;
        if (HWY_UNLIKELY(i + kRun > count || j + kWidth > columns)) {
          InterleaveEdge<kRun>(from, pitch, HWY_MIN(kRun, count - i),
                               HWY_MIN(kWidth, columns - j), out + i * kWidth);
          continue;
        }
        for (int row = 0; row < kRun; ++row) {
          for (int64_t at = 0; at < kWidth * sizeof(U); at += kLineBytes) {
            Fetch(from + row * pitch, band_bytes + at);
          }
        }
        InterleaveRows<kRun>(from, pitch, out + i * kWidth);
      }
    }
  }
}

struct FlipTopBit {
  static HWY_INLINE Vector<uint8_t> Apply(Vector<uint8_t> bytes) {
    return hn::Xor(bytes, hn::Set(Tag<uint8_t>(), 0x80));
  }
};

template <typename Terms>
constexpr NarrowGemm Entry(DType a, DType b) {
  using Bits = std::make_unsigned_t<typename Terms::B>;
  return {.a = a,
          .b = b,
          .run = Terms::kRun,
          .gemm = {.panel_width = kPanelWidth<typename Terms::Sum>,
                   .multiply = MultiplyBlock<Terms>,
                   .dot = Dot<Terms>,
                   .pack = Pack<Bits, Terms::kRun>},
          .multiply_from = MultiplyFrom<Terms>,
          .flip = VectorLoop<uint8_t, 1, FlipTopBit>};
}

// A target that adds dot products has only the loops that need them.
constexpr NarrowGemm kEntries[] = {
#if HWY_NATIVE_DOT_BF16
    Entry<BrainFloats>(DType::kBF16, DType::kBF16),
#endif
#if (HWY_TARGET & (HWY_AVX3_ZEN4 | HWY_AVX3_DL | HWY_NEON_BF16)) == 0
    Entry<FloatByBrainFloat>(DType::kF32, DType::kBF16),
#if (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) || \
    (HWY_TARGET_IS_NEON && HWY_NEON_HAVE_F16C)
    Entry<FloatByHalf>(DType::kF32, DType::kF16),
#endif
#endif
#if HWY_TARGET != HWY_AVX3_ZEN4 || !HWY_NATIVE_DOT_BF16
    Entry<Bytes<uint8_t, int8_t>>(DType::kU8, DType::kI8),
    Entry<Bytes<int8_t, uint8_t>>(DType::kI8, DType::kU8),
#endif
};
constexpr std::span<const NarrowGemm> kRoutines = kEntries;
#endif

}  // namespace
}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strida::internal::cpu {
namespace {

std::span<const NarrowGemm> EntriesOfBest(int64_t targets) {
  STRIDA_RETURN_BEST_ROUTINES(targets);
}

}  // namespace

const NarrowGemm* FindNarrowGemm(DType a, DType b, const Routines& routines) {
  for (int64_t left = routines.targets; left != 0; left &= left - 1) {
    for (const NarrowGemm& entry : EntriesOfBest(left)) {
      if (entry.b == b && (entry.a == a || entry.a != DType::kBF16)) {
        return &entry;
      }
    }
  }
  return nullptr;
}

}  // namespace strida::internal::cpu
#endif
