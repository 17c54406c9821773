#include "strida/device/cpu/byte_convolution/byte_loops.h"

#include <cstdint>
#include <iterator>

#include "strida/device/cpu/simd/routines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/byte_convolution/byte_loops.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/cache_control.h"
#include "hwy/highway.h"
#include "strida/tensor/simd/for_targets.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR
constexpr ByteLoops kRoutines = {};
#else

namespace hn = hwy::HWY_NAMESPACE;

using Words = hn::CappedTag<int32_t, kSlack / 4>;
using Bytes = hn::Repartition<uint8_t, Words>;
using Halves = hn::Repartition<int16_t, Words>;
using Vector = hn::Vec<Words>;

constexpr int64_t kLanes = hn::MaxLanes(Words());
constexpr int64_t kVectorBytes = 4 * kLanes;
constexpr bool kDotsBytes =
    (HWY_TARGET & (HWY_AVX3_ZEN4 | HWY_AVX3_DL | HWY_NEON_BF16)) != 0;
constexpr int64_t kWordDepth = kDotsBytes ? 4 : 2;
// A panel's sums fill three quarters of 32 registers, or half of 16.
constexpr bool kHasManyRegisters = HWY_ARCH_ARM_A64 || kLanes == 16;
constexpr int kFilters = kHasManyRegisters ? kMaxPanelFilters : 4;
constexpr int kPanelVectors = kHasManyRegisters ? 3 : 2;
constexpr int64_t kPanelPixels = kPanelVectors * kLanes;

HWY_INLINE Vector LoadWords(const void* from) {
  return hn::BitCast(Words(),
                     hn::LoadU(Bytes(), static_cast<const uint8_t*>(from)));
}

HWY_INLINE void StoreWords(Vector words, void* to) {
  hn::StoreU(hn::BitCast(Bytes(), words), Bytes(), static_cast<uint8_t*>(to));
}

HWY_INLINE Vector RepeatWord(const void* from) {
  int32_t word;
  hwy::CopyBytes<sizeof(word)>(static_cast<const uint8_t*>(from), &word);
  return hn::Set(Words(), word);
}

HWY_INLINE Vector WidenBytes(const uint8_t* from) {
  return hn::PromoteTo(Words(), hn::LoadU(hn::Rebind<uint8_t, Words>(), from));
}

HWY_INLINE Vector AddPairProducts(Vector a, Vector b, Vector sums) {
  return hn::Add(sums,
                 hn::WidenMulPairwiseAdd(Words(), hn::BitCast(Halves(), a),
                                         hn::BitCast(Halves(), b)));
}

HWY_INLINE Vector AddProducts(Vector inputs, Vector weights, Vector sums) {
  if constexpr (kDotsBytes) {
    return hn::SumOfMulQuadAccumulate(
        Words(), hn::BitCast(Bytes(), inputs),
        hn::BitCast(hn::RebindToSigned<Bytes>(), weights), sums);
  } else {
    return AddPairProducts(inputs, weights, sums);
  }
}

// The columns from `first` to `last` of one line of one channel.
HWY_NOINLINE void CopyElements(const LineCopy& copy, int64_t line,
                               int64_t first, int64_t last, uint8_t* to) {
  for (int64_t i = first; i < last; ++i) {
    *to++ = i >= copy.begin && i < copy.end
                ? copy.input[line + i * copy.stride] ^ copy.flip
                : copy.zero;
  }
}

// Whole vectors are stored, so the last of each line goes first: it spills into
// the next line. A kStride of 0 stands for any.
template <int kStride, typename D>
void CopyLines(D d, const LineCopy& given) {
  constexpr int64_t kStep = hn::MaxLanes(D());
  const LineCopy copy = given;  // Which no store can then alias.
  const auto zero = hn::Set(d, copy.zero);
  const auto flip = hn::Set(d, copy.flip);
  const int64_t last_load = std::ssize(copy.input) - kStride * kStep;
  for (int64_t x = (copy.width - 1) / kStep * kStep; x >= 0; x -= kStep) {
    const auto inside =
        hn::AndNot(hn::FirstN(d, HWY_MIN(HWY_MAX(copy.begin - x, 0), kStep)),
                   hn::FirstN(d, HWY_MIN(HWY_MAX(copy.end - x, 0), kStep)));
    uint8_t* next = copy.to + x;
    for (const int64_t line : copy.lines) {
      uint8_t* to = next;
      next += copy.width;
      if (line == LineCopy::kPadding) {
        for (int64_t c = 0; c < copy.channels; ++c) {
          hn::StoreU(zero, d, to + c * copy.to_channel_pitch);
        }
        continue;
      }
      int64_t at = copy.start + line + x * copy.stride;
      for (int64_t c = copy.channels; c > 0; --c) {
        if (HWY_UNLIKELY(kStride == 0 || at < 0 || at > last_load)) {
          CopyElements(given, at - x * copy.stride, x,
                       HWY_MIN(x + kStep, copy.width), to);
        } else {
          const uint8_t* from = copy.input.data() + at;
          auto bytes = hn::LoadU(d, from);
          if constexpr (kStride == 2) {
            bytes = hn::ConcatEven(d, hn::LoadU(d, from + kStep), bytes);
          }
          hn::StoreU(hn::IfThenElse(inside, hn::Xor(bytes, flip), zero), d, to);
        }
        at += copy.channel_pitch;
        to += copy.to_channel_pitch;
      }
    }
  }
}

template <typename D>
void CopyLines(D d, const LineCopy& copy) {
  if (copy.stride == 1) return CopyLines<1>(d, copy);
  if (copy.stride == 2) return CopyLines<2>(d, copy);
  CopyLines<0>(hn::Full128<uint8_t>(), copy);
}

void CopyLines(const LineCopy& copy) {
  if (copy.width <= 16) return CopyLines(hn::Full128<uint8_t>(), copy);
  if (copy.width <= 32) return CopyLines(hn::CappedTag<uint8_t, 32>(), copy);
  CopyLines(Bytes(), copy);
}

// One row of a panel, from `count` rows of the patches.
HWY_INLINE void PackWords(const uint8_t* data, const int64_t* rows,
                          int64_t count, uint32_t* to) {
  if constexpr (kDotsBytes) {
    // Interleaving works within blocks of 16 bytes, so the pixels are dealt out
    // to the blocks first.
    const Vector lane = hn::Iota(Words(), 0);
    const auto deal = hn::IndicesFromVec(
        Words(), hn::Add(hn::Mul(hn::And(lane, hn::Set(Words(), 3)),
                                 hn::Set(Words(), kLanes / 4)),
                         hn::ShiftRight<2>(lane)));
    hn::Vec<Bytes> in[4];
    for (int i = 0; i < 4; ++i) {
      in[i] = i < count
                  ? hn::BitCast(Bytes(), hn::TableLookupLanes(
                                             LoadWords(data + rows[i]), deal))
                  : hn::Zero(Bytes());
    }
    const auto pairs = [&](int i, bool upper) HWY_ATTR {
      return hn::BitCast(
          Halves(), upper ? hn::InterleaveUpper(Bytes(), in[i], in[i + 1])
                          : hn::InterleaveLower(Bytes(), in[i], in[i + 1]));
    };
    for (int v = 0; v < kPanelVectors; ++v) {
      const auto low = pairs(0, v >= 2);
      const auto high = pairs(2, v >= 2);
      const auto quads = v % 2 == 1 ? hn::InterleaveUpper(Halves(), low, high)
                                    : hn::InterleaveLower(Halves(), low, high);
      StoreWords(hn::BitCast(Words(), quads), to + v * kLanes);
    }
  } else {
    for (int64_t i = 0; i < kPanelPixels; i += kLanes) {
      const Vector high =
          count > 1 ? WidenBytes(data + rows[1] + i) : hn::Zero(Words());
      StoreWords(
          hn::Or(WidenBytes(data + rows[0] + i), hn::ShiftLeft<16>(high)),
          to + i);
    }
  }
}

void PackPatches(const Patches& patches, uint32_t* panels,
                 int64_t panel_stride) {
  const auto [data, rows, pixels] = patches;
  const int64_t depth = std::ssize(rows);
  for (int64_t x = 0; x < pixels; x += kPanelPixels, panels += panel_stride) {
    uint32_t* to = panels;
    int64_t k = 0;
    for (; k + kWordDepth <= depth; k += kWordDepth, to += kPanelPixels) {
      PackWords(data + x, rows.data() + k, kWordDepth, to);
    }
    if (k < depth) PackWords(data + x, rows.data() + k, depth - k, to);
  }
}

void PackFilter(const uint8_t* weights, int64_t depth, uint8_t flip,
                uint8_t* words) {
  const hn::CappedTag<uint8_t, kLanes * kWordDepth> d;
  constexpr int64_t kStep = kLanes * kWordDepth;
  const auto flips = hn::Set(d, flip);
  for (int64_t k = 0; k < depth; k += kStep, words += kVectorBytes) {
    const auto bytes =
        hn::Xor(flips, k + kStep <= depth
                           ? hn::LoadU(d, weights + k)
                           : hn::LoadNOr(flips, d, weights + k, depth - k));
#if HWY_TARGET & (HWY_AVX3_ZEN4 | HWY_AVX3_DL | HWY_NEON_BF16)
    hn::StoreU(bytes, d, words);
#else
    const hn::Rebind<int8_t, Halves> narrow;
    StoreWords(hn::BitCast(Words(),
                           hn::PromoteTo(Halves(), hn::BitCast(narrow, bytes))),
               words);
#endif
  }
}

// Prefetches the upcoming filters as it goes, `fetch_step` bytes for each word.
template <int kVectors>
HWY_NOINLINE void MultiplyPanel(const PanelProduct& product,
                                const uint32_t* panel, uint32_t* out,
                                int64_t fetch_step) {
  const int64_t sums_pitch = product.sums_pitch;
  Vector sums[kFilters][kVectors];
  HWY_UNROLL(8)
  for (int f = 0; f < kFilters; ++f) {
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) {
      sums[f][v] = RepeatWord(product.starts + f);
      if (HWY_UNLIKELY(product.accumulates)) {
        sums[f][v] =
            hn::Add(sums[f][v], LoadWords(out + f * sums_pitch + v * kLanes));
      }
    }
  }
  const auto [first, pitch, words] = product.filters;
  uintptr_t upcoming = product.upcoming;
  const uint8_t* weights = first;
  HWY_UNROLL(1)
  do {
    hwy::Prefetch(reinterpret_cast<const uint8_t*>(upcoming));
    upcoming += fetch_step;
    Vector inputs[kVectors];
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v)
      inputs[v] = LoadWords(panel + v * kLanes);
    HWY_UNROLL(8)
    for (int f = 0; f < kFilters; ++f) {
      const Vector weight = RepeatWord(weights + f * pitch);
      HWY_UNROLL(4)
      for (int v = 0; v < kVectors; ++v) {
        sums[f][v] = AddProducts(inputs[v], weight, sums[f][v]);
      }
    }
    panel += kPanelPixels;
    weights += 4;
  } while (weights != first + 4 * words);
  HWY_UNROLL(8)
  for (int f = 0; f < kFilters; ++f) {
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) {
      StoreWords(sums[f][v], out + f * sums_pitch + v * kLanes);
    }
  }
}

void Multiply(const PanelProduct& product) {
  static constexpr decltype(&MultiplyPanel<1>) kByVectors[] = {
      MultiplyPanel<1>, MultiplyPanel<2>, MultiplyPanel<kPanelVectors>};
  for (int64_t x = 0; x < product.pixels; x += kPanelPixels) {
    const int64_t left = HWY_MIN(product.pixels - x, kPanelPixels);
    kByVectors[(left - 1) / kLanes](
        product, product.panels + x * product.filters.words, product.sums + x,
        x == 0 ? kFilters * kWordDepth : 0);
  }
}

void Dot(const FilterWords& filters, const uint32_t* pixel, uint32_t* out) {
  const auto [weights, pitch, words] = filters;
  Vector sums[kFilters];
  for (Vector& sum : sums) sum = hn::Zero(Words());
  int64_t i = 0;
  for (; i + kLanes <= words; i += kLanes) {
    const Vector inputs = LoadWords(pixel + i);
    HWY_UNROLL(8)
    for (int f = 0; f < kFilters; ++f) {
      sums[f] =
          AddProducts(inputs, LoadWords(weights + f * pitch + 4 * i), sums[f]);
    }
  }
  HWY_UNROLL(8)
  for (int f = 0; f < kFilters; ++f) {
    if (i < words) {
      const auto last =
          hn::LoadN(Bytes(), weights + f * pitch + 4 * i, 4 * (words - i));
      sums[f] = AddProducts(LoadWords(pixel + i), hn::BitCast(Words(), last),
                            sums[f]);
    }
    const hn::RebindToUnsigned<Words> wrapping;
    out[f] = hn::ReduceSum(wrapping, hn::BitCast(wrapping, sums[f]));
  }
}

void SubtractMultiple(const uint32_t* terms, uint32_t factor, int64_t count,
                      uint32_t* sums) {
  for (int64_t i = 0; i < count; i += kLanes) {
    StoreWords(hn::NegMulAdd(LoadWords(terms + i), RepeatWord(&factor),
                             LoadWords(sums + i)),
               sums + i);
  }
}

void Stencil(const Patches& patches, const StencilFilter& filter,
             uint32_t* out) {
  const auto [data, rows, pixels] = patches;
  const int64_t depth = std::ssize(rows);
  // As an i16, the upper half of each of these meets a 0.
  int32_t weights[kMaxStencilDepth];
  int32_t start = 0;
  HWY_UNROLL(1)
  for (int64_t k = 0; k < depth; ++k) {
    weights[k] =
        static_cast<int8_t>(filter.weights[k] ^ filter.flip) - filter.zero;
    start -= weights[k] * filter.input_zero;
  }
  constexpr int kVectors = 4;
  for (int64_t x = 0; x < pixels; x += kVectors * kLanes) {
    Vector sums[kVectors];
    for (Vector& sum : sums) sum = hn::Set(Words(), start);
    for (int64_t k = 0; k < depth; ++k) {
      const Vector weight = hn::Set(Words(), weights[k]);
      for (int v = 0; v < kVectors; ++v) {
        sums[v] = AddPairProducts(WidenBytes(data + rows[k] + x + v * kLanes),
                                  weight, sums[v]);
      }
    }
    for (int v = 0; v < kVectors; ++v)
      StoreWords(sums[v], out + x + v * kLanes);
  }
}

constexpr ByteLoops kRoutines = {
    .word_depth = kWordDepth,
    .word_of_ones = kDotsBytes ? 0x01010101 : 0x00010001,
    .lanes = kLanes,
    .panel_filters = kFilters,
    .panel_pixels = kPanelPixels,
    .copy_lines = CopyLines,
    .pack_patches = PackPatches,
    .pack_filter = PackFilter,
    .multiply = Multiply,
    .dot = Dot,
    .subtract_multiple = SubtractMultiple,
    .stencil = Stencil};

#endif  // HWY_TARGET == HWY_SCALAR

}  // namespace
}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strida::internal::cpu {

const ByteLoops& ByteLoopsFor(const Routines& routines) {
  STRIDA_RETURN_BEST_ROUTINES(routines.targets);
}

}  // namespace strida::internal::cpu
#endif
