#include "strida/device/cpu/byte_convolution/chain_loop.h"

#include <cstdint>

#include "strida/device/cpu/simd/routines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/byte_convolution/chain_loop.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/highway.h"
#include "strida/device/cpu/simd/loops-inl.h"
#include "strida/tensor/simd/for_targets.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {
namespace {

using Floats = Vector<float>;
using Integers = Vector<int32_t>;

constexpr int64_t kStep = kLanes<float>;
constexpr int kMostVectors = HWY_MIN(8, 2 * kChainPadding / kStep);

HWY_INLINE Floats AsFloats(Integers x) { return hn::BitCast(Tag<float>(), x); }
HWY_INLINE Integers AsIntegers(Floats x) {
  return hn::BitCast(Tag<int32_t>(), x);
}

// Unlike a call of memcpy, this leaves the registers as they are.
HWY_INLINE void CopyBytes(const uint8_t* from, uint8_t* to, int64_t count) {
  const hn::ScalableTag<uint8_t> d;
  const auto step = static_cast<int64_t>(hn::Lanes(d));
  HWY_UNROLL(1)
  for (int64_t i = 0; i < count; i += step) {
    hn::SafeCopyN(count - i, d, from + i, to + i);
  }
}

// Up to kVectors vectors of one row.
template <int kVectors>
class Block {
 public:
  HWY_INLINE Block(const ChainRows& rows, int64_t row, int64_t column)
      : rows_(rows),
        row_(row),
        column_(column),
        count_(HWY_MIN(rows.columns - column, kCount)) {}

  HWY_INLINE void Run() {
    HWY_ALIGN float spills[kMaxChainSpills][kCount];
    HWY_ALIGN uint8_t spare[kCount * sizeof(float)];
    const Tag<float> d;
    Floats values[kVectors];
    for (Floats& x : values) x = hn::Zero(d);
    for (const ChainStep& step : rows_.steps) {
      const auto map = [&](auto f) HWY_ATTR {
        for (Floats& x : values) x = f(x);
      };
      const auto combine = [&](auto f) HWY_ATTR {
        if (HWY_LIKELY(step.is_uniform)) {
          const Floats y = hn::BitCast(
              d, hn::Set(
                     Tag<uint32_t>(),
                     rows_.uniforms[step.index * rows_.uniforms_pitch + row_]));
          for (Floats& x : values) x = f(x, y);
        } else {
          for (int i = 0; i < kVectors; ++i) {
            values[i] =
                f(values[i], hn::Load(d, spills[step.index] + i * kStep));
          }
        }
      };
      switch (step.op) {
        case ChainOp::kLoadWords:
          Load<int32_t>(step.index, spare, values);
          break;
        case ChainOp::kLoadU8:
          Load<uint8_t>(step.index, spare, values);
          break;
        case ChainOp::kLoadI8:
          Load<int8_t>(step.index, spare, values);
          break;
        case ChainOp::kStoreWords:
          Store<uint32_t>(values, spare, step.index);
          break;
        case ChainOp::kStoreBytes:
          Store<uint8_t>(values, spare, step.index);
          break;
        case ChainOp::kSpill:
          for (int i = 0; i < kVectors; ++i) {
            hn::Store(values[i], d, spills[step.index] + i * kStep);
          }
          break;
        case ChainOp::kIntegerToFloat:
          map([&](Floats x)
                  HWY_ATTR { return hn::ConvertTo(d, AsIntegers(x)); });
          break;
        case ChainOp::kFloatToU8:
          map([](Floats x) HWY_ATTR { return Saturated(x, 0); });
          break;
        case ChainOp::kFloatToI8:
          map([](Floats x) HWY_ATTR { return Saturated(x, -128); });
          break;
        case ChainOp::kRound:
          map([](Floats x) HWY_ATTR { return hn::CopySign(hn::Round(x), x); });
          break;
        case ChainOp::kReplace:
          combine([](Floats /*x*/, Floats y) HWY_ATTR { return y; });
          break;
        case ChainOp::kAddIntegers:
          combine([](Floats x, Floats y) HWY_ATTR {
            return AsFloats(hn::Add(AsIntegers(x), AsIntegers(y)));
          });
          break;
        case ChainOp::kSubtractIntegers:
          combine([](Floats x, Floats y) HWY_ATTR {
            return AsFloats(hn::Sub(AsIntegers(x), AsIntegers(y)));
          });
          break;
        case ChainOp::kAdd:
          combine([](Floats x, Floats y) HWY_ATTR { return hn::Add(x, y); });
          break;
        case ChainOp::kSubtract:
          combine([](Floats x, Floats y) HWY_ATTR { return hn::Sub(x, y); });
          break;
        case ChainOp::kMultiply:
          combine([](Floats x, Floats y) HWY_ATTR { return hn::Mul(x, y); });
          break;
        case ChainOp::kDivide:
          combine([](Floats x, Floats y) HWY_ATTR { return hn::Div(x, y); });
          break;
        case ChainOp::kMinimum:
          combine([](Floats x, Floats y)
                      HWY_ATTR { return Minimum::Apply(x, y); });
          break;
        case ChainOp::kMaximum:
          combine([](Floats x, Floats y)
                      HWY_ATTR { return Maximum::Apply(x, y); });
          break;
      }
    }
  }

 private:
  static constexpr int64_t kCount = kVectors * kStep;

  static HWY_INLINE Floats Saturated(Floats x, float low) {
    const Tag<float> d;
    const Floats clamped =
        hn::Min(hn::Max(x, hn::Set(d, low)), hn::Set(d, low + 255));
    return AsFloats(hn::ConvertInRangeTo(
        Tag<int32_t>(), hn::IfThenZeroElse(hn::IsNaN(x), clamped)));
  }

  HWY_INLINE uint8_t* Start(int array, int64_t size) const {
    return reinterpret_cast<uint8_t*>(static_cast<uintptr_t>(
        rows_.addresses[array] + row_ * rows_.pitches[array] + column_ * size));
  }

  // A block that is not full goes through `spare`.
  template <typename T>
  HWY_INLINE void Load(int array, uint8_t* spare, Floats* values) const {
    const uint8_t* from = Start(array, sizeof(T));
    if (count_ < kCount && array != rows_.padded_array) {
      CopyBytes(from, spare, count_ * sizeof(T));
      from = spare;
    }
    for (int i = 0; i < kVectors; ++i) {
      const auto x = hn::LoadU(hn::Rebind<T, Tag<float>>(),
                               reinterpret_cast<const T*>(from) + i * kStep);
      if constexpr (sizeof(T) == 1) {
        values[i] = AsFloats(hn::PromoteTo(Tag<int32_t>(), x));
      } else {
        values[i] = AsFloats(x);
      }
    }
  }

  template <typename T>
  HWY_INLINE void Store(const Floats* values, uint8_t* spare, int array) const {
    uint8_t* const start = Start(array, sizeof(T));
    T* const to = reinterpret_cast<T*>(count_ < kCount ? spare : start);
    const hn::Rebind<T, Tag<float>> d;
    for (int i = 0; i < kVectors; ++i) {
      const auto x = hn::BitCast(Tag<uint32_t>(), values[i]);
      if constexpr (sizeof(T) == 1) {
        hn::StoreU(hn::TruncateTo(d, x), d, to + i * kStep);
      } else {
        hn::StoreU(x, d, to + i * kStep);
      }
    }
    if (count_ < kCount) CopyBytes(spare, start, count_ * sizeof(T));
  }

  const ChainRows& rows_;
  const int64_t row_;
  const int64_t column_;
  const int64_t count_;
};

void RunChain(const ChainRows& given) {
  const ChainRows rows = given;  // Which no store can then alias.
  constexpr int kFewVectors = kMostVectors / 2;
  for (int64_t row = 0; row < rows.rows; ++row) {
    int64_t x = 0;
    for (; rows.columns - x > kFewVectors * kStep; x += kMostVectors * kStep) {
      Block<kMostVectors>(rows, row, x).Run();
    }
    if (x < rows.columns) Block<kFewVectors>(rows, row, x).Run();
  }
}

constexpr ChainLoop kRoutines = RunChain;

}  // namespace
}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strida::internal::cpu {

ChainLoop ChainLoopFor(const Routines& routines) {
  STRIDA_RETURN_BEST_ROUTINES(routines.targets);
}

}  // namespace strida::internal::cpu
#endif
