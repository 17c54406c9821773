// Reads the codes and the parameters of a panel, a vector of columns at a time.

// Included once for each target.
#if defined(STRIDA_DEVICE_CPU_QUANTIZED_PANEL_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef STRIDA_DEVICE_CPU_QUANTIZED_PANEL_INL_H_
#undef STRIDA_DEVICE_CPU_QUANTIZED_PANEL_INL_H_
#else
#define STRIDA_DEVICE_CPU_QUANTIZED_PANEL_INL_H_
#endif

#include <bit>
#include <cstddef>
#include <cstdint>

#include "hwy/highway.h"
#include "strida/device/cpu/quantized/loops.h"
#include "strida/tensor/core/dtype.h"

#if HWY_TARGET != HWY_SCALAR

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::quantized::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, kPanel>;
template <typename T>
using TagOf = hn::Repartition<T, FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<TagOf<int32_t>>;
// In each lane, four neighbouring codes of one column, as unsigned bytes.
using Quads = hn::Vec<TagOf<uint32_t>>;

inline constexpr FloatTag kFloats;
inline constexpr TagOf<int32_t> kInts;
inline constexpr TagOf<uint32_t> kWords;
inline constexpr int64_t kLanes = hn::MaxLanes(kFloats);
inline constexpr int kVectors = kPanel / kLanes;  // Across a panel.
inline constexpr int kQuads = kUnit / 4;

// Levels are raised by this, to be unsigned as codes are.
inline constexpr int kLevelBias = 128;

HWY_INLINE int CommonZero(const Matrix& b) {
  return b.format.zero_point + (b.format.levels ? kLevelBias : 0);
}

template <int kBits, bool kHasLevels>
class Codes {
 public:
  // Whether sums of four products with bytes fit in 16 bits.
  static constexpr bool kAreSmall = kBits <= 6 && !kHasLevels;

  HWY_INLINE Codes(const Matrix& b, int64_t panel, int64_t unit)
      : words_(b.codes + (panel * b.units + unit) * kBits * kPanel),
        levels_(hn::Set(kBytes, kLevelBias)) {
    if constexpr (kHasLevels) {
      levels_ = hn::Xor(levels_,
                        hn::LoadDup128(kBytes, reinterpret_cast<const uint8_t*>(
                                                   b.format.levels->data())));
    }
  }

  // `quad` should be known when compiling.
  HWY_INLINE Quads Load(int quad, int64_t lane) const {
    Quads codes = Plane<kFirst, 0>(quad, lane);
    if constexpr (kBits > kFirst) {
      codes = hn::Or(codes, Plane<kBits - kFirst, kFirst>(quad, lane));
    }
    if constexpr (kHasLevels) {
      codes = hn::BitCast(
          kWords, hn::TableLookupBytes(levels_, hn::BitCast(kBytes, codes)));
    }
    return codes;
  }

  HWY_INLINE void Prefetch() const {
    HWY_UNROLL(8)
    for (int line = 0; line < kBits; ++line) {
      Fetch(words_ + line * kPanel, kCodesAhead);
    }
  }
  HWY_INLINE void NextUnit() { words_ += kBits * kPanel; }

 private:
  static constexpr TagOf<uint8_t> kBytes = {};
  static constexpr int kFirst = std::bit_floor(unsigned{kBits});

  template <int kWidth, int kLow>
  HWY_INLINE Quads Plane(int quad, int64_t lane) const {
    constexpr int kPerWord = 8 / kWidth;
    const Quads word =
        hn::LoadU(kWords, words_ + (kLow + quad / kPerWord) * kPanel + lane);
    if constexpr (kWidth == 8) return word;
    const int shift = quad % kPerWord * kWidth - kLow;
    return hn::And(shift >= 0 ? hn::ShiftRightSame(word, shift)
                              : hn::ShiftLeftSame(word, -shift),
                   hn::Set(kWords, 0x01010101U * ((1U << kWidth) - 1) << kLow));
  }

  const uint32_t* words_;
  hn::Vec<TagOf<uint8_t>> levels_;
};

// Walks the scales, zero points and offsets of a panel, step by step.
class Parameters {
 public:
  HWY_INLINE Parameters(const Matrix& b, int64_t panel, int64_t unit)
      : b_(b),
        steps_(b.has_half_steps() ? 1 : b.format.block / kUnit),
        steps_left_(steps_),
        blocks_left_(b.format.group),
        block_(panel * b.blocks * kPanel),
        group_(panel * b.groups * kPanel) {
    if (unit == 0) return;
    const int64_t block = unit * kUnit / b.format.block;
    steps_left_ -= unit % steps_;
    blocks_left_ -= block % b.format.group;
    block_ += block * kPanel;
    group_ += block / b.format.group * kPanel;
  }

  HWY_INLINE Floats Scales(int64_t lane) const {
    return Factored(b_.scales, b_.scale_factors, lane);
  }
  HWY_INLINE Floats Offsets(int64_t lane) const {
    return Factored(b_.offsets, b_.offset_factors, lane);
  }
  HWY_INLINE Floats ZeroPoints(int64_t lane) const {
    Fetch(b_.zero_points + block_, kParametersAhead);
    return Widened(b_.zero_points + block_ + lane);
  }
  // The value of a level that equals the common zero point.
  HWY_INLINE Floats Base(Floats scales, int64_t lane) const {
    const Floats offsets =
        b_.offsets != nullptr ? Offsets(lane) : hn::Zero(kFloats);
    return b_.zero_points != nullptr
               ? hn::NegMulAdd(scales, ZeroPoints(lane), offsets)
               : offsets;
  }

  HWY_INLINE void NextStep() {
    if (--steps_left_ != 0) return;
    steps_left_ = steps_;
    block_ += kPanel;
    if (--blocks_left_ != 0) return;
    blocks_left_ = b_.format.group;
    group_ += kPanel;
  }

 private:
  template <typename T>
  static HWY_INLINE Floats Widened(const T* from) {
    const auto narrow = hn::LoadU(hn::Rebind<T, FloatTag>(), from);
    if constexpr (sizeof(T) == 1) {
      return hn::ConvertTo(kFloats, hn::PromoteTo(kInts, narrow));
    } else {
      return hn::PromoteTo(kFloats, narrow);
    }
  }

  HWY_INLINE Floats Factored(const std::byte* part, const int8_t* factors,
                             int64_t lane) const {
    const int64_t at = group_ + lane;
    Fetch(part + at * (b_.scale_dtype == DType::kF32 ? 4 : 2),
          kParametersAhead);
    if (factors != nullptr) Fetch(factors + block_, kParametersAhead);
    const Floats stored =
        b_.scale_dtype == DType::kF16
            ? WidenedHalves(reinterpret_cast<const uint16_t*>(part) + at)
        : b_.scale_dtype == DType::kF32
            ? hn::LoadU(kFloats, reinterpret_cast<const float*>(part) + at)
            : Widened(reinterpret_cast<const hwy::bfloat16_t*>(part) + at);
    return factors == nullptr
               ? stored
               : hn::Mul(stored, Widened(factors + block_ + lane));
  }

  // Highway's own emulation takes infinities and NaN for large numbers.
  static HWY_INLINE Floats WidenedHalves(const uint16_t* from) {
    const Floats wide = Widened(reinterpret_cast<const hwy::float16_t*>(from));
    if constexpr (HWY_TARGET <= HWY_AVX2) return wide;
    const auto is_special = hn::Ge(hn::Abs(wide), hn::Set(kFloats, 65536));
    return hn::Or(wide, hn::IfThenElseZero(is_special, hn::Inf(kFloats)));
  }

  const Matrix& b_;
  const int64_t steps_;  // In a block.
  int64_t steps_left_;
  int64_t blocks_left_;
  int64_t block_;  // The first lane's element, in a part of that kind.
  int64_t group_;
};

}  // namespace strida::internal::cpu::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // HWY_TARGET != HWY_SCALAR
#endif  // STRIDA_DEVICE_CPU_QUANTIZED_PANEL_INL_H_
