#include "strida/device/cpu/quantized/loops.h"

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "strida/tensor/backend/block_format.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/quantized/loops.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/highway.h"
#include "strida/device/cpu/quantized/panel-inl.h"
#include "strida/tensor/simd/for_targets.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::quantized::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR
constexpr Loops kRoutines = {};
#else

constexpr bool kLacksByteDots = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_DL;

// ---- Rows that are rounded to bytes ----

// In three loops, whose short chains of dependencies overlap better than one.
void Round(const Matrix& b, const float* a, RoundedUnit* to) {
  const int64_t units = b.units;
  for (int64_t unit = 0; unit < units; ++unit) {
    // As integers, magnitudes keep their order, and NaN is the largest.
    Ints magnitudes = hn::Zero(kInts);
    for (int64_t i = 0; i < kUnit; i += kLanes) {
      const Floats x = hn::LoadU(kFloats, a + unit * kUnit + i);
      magnitudes = hn::Max(magnitudes, hn::BitCast(kInts, hn::Abs(x)));
    }
    to[unit].scale =
        hwy::BitCastScalar<float>(hn::ReduceMax(kInts, magnitudes));
  }
  const hn::Rebind<int8_t, FloatTag> narrow;
  for (int64_t unit = 0; unit < units; ++unit) {
    const float peak = to[unit].scale;
    to[unit].scale = peak / 127;
    // A scale that is not finite spoils the results, whatever the codes are.
    const Floats inverse = hn::Set(kFloats, peak >= 0x1p-120F ? 127 / peak : 0);
    for (int64_t i = 0; i < kUnit; i += kLanes) {
      const Floats x =
          hn::Mul(hn::LoadU(kFloats, a + unit * kUnit + i), inverse);
      const Ints codes = hn::NearestInt(hn::IfThenElseZero(hn::Eq(x, x), x));
      hn::StoreU(hn::DemoteTo(narrow, codes), narrow, to[unit].codes + i);
    }
  }
  const int zero = CommonZero(b);
  const bool has_half_steps = b.has_half_steps();
  const auto sum_of_half = [](const int8_t* codes) HWY_ATTR {
    const hn::Full128<int8_t> half;
    return static_cast<int32_t>(hn::ReduceSum(
        hn::Full128<int64_t>(), hn::SumsOf8(hn::LoadU(half, codes))));
  };
  for (RoundedUnit* unit = to; unit != to + units; ++unit) {
    const int32_t first = sum_of_half(unit->codes);
    const int32_t second = sum_of_half(unit->codes + kUnit / 2);
    const int32_t steps[] = {has_half_steps ? first : first + second, second};
    for (int i = 0; i < 2; ++i) {
      unit->starts[i] = -zero * steps[i];
      unit->sums[i] = unit->scale * static_cast<float>(steps[i]);
    }
  }
}

HWY_INLINE auto SplatQuad(const int8_t* codes, int quad) {
  int32_t bits = 0;
  std::memcpy(&bits, codes + 4 * quad, sizeof bits);
  return hn::BitCast(TagOf<int8_t>(), hn::Set(kInts, bits));
}

// Adds the products of two quads.
template <bool kAreSmall, typename Bytes>
HWY_INLINE Ints AddProducts(Ints sums, Quads b0, Bytes a0, Quads b1, Bytes a1) {
  const TagOf<uint8_t> bytes;
  if constexpr (kAreSmall && kLacksByteDots) {
    const TagOf<int16_t> shorts;
    const auto pairs =
        hn::Add(hn::SatWidenMulPairwiseAdd(shorts, hn::BitCast(bytes, b0), a0),
                hn::SatWidenMulPairwiseAdd(shorts, hn::BitCast(bytes, b1), a1));
    return hn::Add(sums,
                   hn::WidenMulPairwiseAdd(kInts, pairs, hn::Set(shorts, 1)));
  } else {
    sums = hn::SumOfMulQuadAccumulate(kInts, hn::BitCast(bytes, b0), a0, sums);
    return hn::SumOfMulQuadAccumulate(kInts, hn::BitCast(bytes, b1), a1, sums);
  }
}

HWY_INLINE bool HasBase(const Matrix& b) {
  return b.offsets != nullptr || b.zero_points != nullptr;
}

template <typename Codes>
void ByRounded(const Matrix& matrix, const RoundedUnit* a, const Columns& out) {
  const Matrix b = matrix;  // Which the stores cannot change.
  for (int64_t i = 0; i < out.panels; ++i) {
    Codes codes(b, out.first_panel + i, 0);
    Parameters parameters(b, out.first_panel + i, 0);
    Floats totals[kVectors];
    for (Floats& total : totals) total = hn::Zero(kFloats);
    for (const RoundedUnit* unit = a; unit != a + b.units; ++unit) {
      codes.Prefetch();
      Ints sums[2][kVectors];
      HWY_UNROLL(4)
      for (int v = 0; v < kVectors; ++v) {
        sums[0][v] = sums[1][v] = hn::Zero(kInts);
        HWY_UNROLL(4)
        for (int q = 0; q < kQuads; q += 2) {
          sums[q / 4][v] = AddProducts<Codes::kAreSmall>(
              sums[q / 4][v], codes.Load(q, v * kLanes),
              SplatQuad(unit->codes, q), codes.Load(q + 1, v * kLanes),
              SplatQuad(unit->codes, q + 1));
        }
      }
      const auto finish = [&](int step) HWY_ATTR
          __attribute__((always_inline)) {
            HWY_UNROLL(4)
            for (int v = 0; v < kVectors; ++v) {
              const Floats scales = parameters.Scales(v * kLanes);
              const Ints sum =
                  hn::Add(sums[step][v], hn::Set(kInts, unit->starts[step]));
              totals[v] = hn::MulAdd(
                  hn::ConvertTo(kFloats, sum),
                  hn::Mul(scales, hn::Set(kFloats, unit->scale)), totals[v]);
              if (!HasBase(b)) continue;
              totals[v] =
                  hn::MulAdd(parameters.Base(scales, v * kLanes),
                             hn::Set(kFloats, unit->sums[step]), totals[v]);
            }
            parameters.NextStep();
          };
      if (b.has_half_steps()) {
        finish(0);
        finish(1);
      } else {
        for (int v = 0; v < kVectors; ++v) {
          sums[0][v] = hn::Add(sums[0][v], sums[1][v]);
        }
        finish(0);
      }
      codes.NextUnit();
    }
    for (int v = 0; v < kVectors; ++v) {
      hn::StoreU(totals[v], kFloats, out.sums + i * kPanel + v * kLanes);
    }
  }
}

// A tile's integer and float sums fill most of the registers.
constexpr int kTileVectors = kLanes == kPanel ? 3 : 2;
constexpr int64_t kWidth = kLanes == kPanel ? kStrip : kPanel;

// A unit of kWidth columns, in the one form that many rows are multiplied by.
struct UnpackedUnit {
  uint32_t quads[kQuads][kWidth];
  float scales[2][kWidth];
  float bases[2][kWidth];
};
// So many stay in L1.
constexpr int64_t kUnpackedUnits = 18;
static_assert(kUnpackedUnits * sizeof(UnpackedUnit) <= kUnpackedBytes);

template <typename Codes>
void Unpack(const Matrix& matrix, int64_t panel, int64_t first_unit,
            int64_t units, UnpackedUnit* to, int64_t column) {
  const Matrix b = matrix;
  Codes codes(b, panel, first_unit);
  Parameters parameters(b, panel, first_unit);
  const int steps = b.has_half_steps() ? 2 : 1;
  for (const UnpackedUnit* end = to + units; to != end; ++to) {
    codes.Prefetch();
    HWY_UNROLL(1)
    for (int64_t lane = 0; lane < kPanel; lane += kLanes) {
      HWY_UNROLL(8)
      for (int q = 0; q < kQuads; ++q) {
        hn::Store(codes.Load(q, lane), kWords, to->quads[q] + column + lane);
      }
    }
    codes.NextUnit();
    HWY_UNROLL(1)
    for (int step = 0; step < steps; ++step) {
      HWY_UNROLL(1)
      for (int64_t lane = 0; lane < kPanel; lane += kLanes) {
        const Floats scales = parameters.Scales(lane);
        hn::Store(scales, kFloats, to->scales[step] + column + lane);
        if (!HasBase(b)) continue;
        hn::Store(parameters.Base(scales, lane), kFloats,
                  to->bases[step] + column + lane);
      }
      parameters.NextStep();
    }
  }
}

struct Tile {
  const RoundedUnit* a;
  int64_t a_pitch;
  const UnpackedUnit* b;
  int64_t units;
  int64_t column;  // In `b`.
  float* sums;
  int64_t pitch;
  bool accumulates;
  bool has_base;
};

template <bool kAreSmall, int kSteps>
HWY_NOINLINE void MultiplyTile(const Tile& tile) {
  Floats totals[kTileRows][kTileVectors];
  const auto for_each = [](auto body) HWY_ATTR __attribute__((always_inline)) {
    HWY_UNROLL(4)
    for (int r = 0; r < kTileRows; ++r) {
      HWY_UNROLL(3)
      for (int v = 0; v < kTileVectors; ++v) body(r, v);
    }
  };
  for_each([&](int r, int v) HWY_ATTR {
    totals[r][v] =
        tile.accumulates
            ? hn::LoadU(kFloats, tile.sums + r * tile.pitch + v * kLanes)
            : hn::Zero(kFloats);
  });
  const int64_t a_pitch = tile.a_pitch;
  const int64_t column = kWidth == kTileVectors * kLanes ? 0 : tile.column;
  const RoundedUnit* a = tile.a;
  for (const UnpackedUnit* b = tile.b; b != tile.b + tile.units; ++b, ++a) {
    HWY_UNROLL(2)
    for (int step = 0; step < kSteps; ++step) {
      Ints sums[kTileRows][kTileVectors];
      for_each([&](int r, int v) HWY_ATTR {
        sums[r][v] = hn::Set(kInts, a[r * a_pitch].starts[step]);
      });
      HWY_UNROLL(4)
      for (int i = 0; i < kQuads / kSteps; i += 2) {
        const int q = step * kQuads / kSteps + i;
        for_each([&](int r, int v) HWY_ATTR {
          const int64_t at = column + v * kLanes;
          sums[r][v] = AddProducts<kAreSmall>(
              sums[r][v], hn::Load(kWords, b->quads[q] + at),
              SplatQuad(a[r * a_pitch].codes, q),
              hn::Load(kWords, b->quads[q + 1] + at),
              SplatQuad(a[r * a_pitch].codes, q + 1));
        });
      }
      for_each([&](int r, int v) HWY_ATTR {
        const Floats scales =
            hn::Mul(hn::Load(kFloats, b->scales[step] + column + v * kLanes),
                    hn::Set(kFloats, a[r * a_pitch].scale));
        totals[r][v] = hn::MulAdd(hn::ConvertTo(kFloats, sums[r][v]), scales,
                                  totals[r][v]);
      });
      if (!tile.has_base) continue;
      for_each([&](int r, int v) HWY_ATTR {
        totals[r][v] = hn::MulAdd(
            hn::Load(kFloats, b->bases[step] + column + v * kLanes),
            hn::Set(kFloats, a[r * a_pitch].sums[step]), totals[r][v]);
      });
    }
  }
  for_each([&](int r, int v) HWY_ATTR {
    hn::StoreU(totals[r][v], kFloats, tile.sums + r * tile.pitch + v * kLanes);
  });
}

using Unpacker = decltype(&Unpack<Codes<8, false>>);

HWY_NOINLINE void MultiplyStrips(const Matrix& b, const RoundedUnit* a,
                                 int64_t rows, const Columns& out,
                                 UnpackedUnit* unpacked, Unpacker unpack,
                                 void (*multiply)(const Tile&)) {
  constexpr int64_t kPanels = kWidth / kPanel;
  const int64_t passes = (b.units - 1) / kUnpackedUnits + 1;
  const int64_t depth = (b.units - 1) / passes + 1;
  // Each tile asks for its share of the next strip.
  const int64_t strip_lines = kPanels * b.units * b.format.bits;
  const int64_t share =
      HWY_MIN(32, strip_lines / (passes * ((rows - 1) / kTileRows + 1)) + 1);
  for (int64_t i = 0; i < out.panels; i += kPanels) {
    const int64_t panel = out.first_panel + i;
    uintptr_t upcoming = reinterpret_cast<uintptr_t>(b.codes) +
                         (panel + kPanels) * b.units * b.format.bits * 64;
    for (int64_t unit = 0; unit < b.units; unit += depth) {
      const int64_t units = HWY_MIN(depth, b.units - unit);
      for (int64_t j = 0; j < kPanels; ++j) {
        unpack(b, HWY_MIN(panel + j, b.panels - 1), unit, units, unpacked,
               j * kPanel);
      }
      for (int64_t row = 0; row < rows; row += kTileRows) {
        for (int64_t line = 0; line < share; ++line, upcoming += 64) {
          __builtin_prefetch(reinterpret_cast<const void*>(upcoming), 0, 2);
        }
        for (int64_t at = 0; at < kWidth; at += kTileVectors * kLanes) {
          multiply({a + row * b.units + unit, b.units, unpacked, units, at,
                    out.sums + row * out.pitch + i * kPanel + at, out.pitch,
                    unit != 0, HasBase(b)});
        }
      }
    }
  }
}

template <typename Codes>
void Multiply(const Matrix& b, const RoundedUnit* a, int64_t rows,
              const Columns& out, std::byte* scratch) {
  constexpr bool kAreSmall = Codes::kAreSmall && kLacksByteDots;
  MultiplyStrips(b, a, rows, out, reinterpret_cast<UnpackedUnit*>(scratch),
                 Unpack<Codes>,
                 b.has_half_steps() ? MultiplyTile<kAreSmall, 2>
                                    : MultiplyTile<kAreSmall, 1>);
}

// ---- Rows of floats ----

// Gives levels less their zero points as floats. A byte that is put in the
// mantissa of a large power of two needs no conversion, only a subtraction.
class Centering {
 public:
  HWY_INLINE Centering(const Matrix& b, const Parameters& parameters,
                       int64_t lane) {
    Floats zero = hn::Set(kFloats, static_cast<float>(CommonZero(b)));
    if (b.zero_points != nullptr) {
      zero = hn::Add(zero, parameters.ZeroPoints(lane));
    }
    for (int i = 0; i < 2; ++i) zeros_[i] = hn::Add(zero, Power(i));
  }

  HWY_INLINE Floats Of(Quads quads, int byte) const {
    const Quads pair = byte < 2 ? quads : hn::ShiftRight<16>(quads);
    const Quads raised =
        hn::OrAnd(hn::BitCast(kWords, Power(byte % 2)), pair,
                  hn::Set(kWords, byte % 2 == 0 ? 0xFF : 0xFF00));
    return hn::Sub(hn::BitCast(kFloats, raised), zeros_[byte % 2]);
  }

 private:
  static HWY_INLINE Floats Power(int byte) {
    return hn::Set(kFloats, byte == 0 ? 0x1p23F : 0x1p15F);
  }

  Floats zeros_[2];
};

template <typename Codes>
void ByFloats(const Matrix& matrix, const float* row, const float* row_sums,
              const Columns& out) {
  const Matrix b = matrix;
  for (int64_t i = 0; i < out.panels; ++i) {
    Codes codes(b, out.first_panel + i, 0);
    Parameters parameters(b, out.first_panel + i, 0);
    float* totals = out.sums + i * kPanel;
    std::memset(totals, 0, kPanel * sizeof(float));
    const float* half_sum = row_sums;
    for (const float* a = row; a != row + b.units * kUnit; codes.NextUnit()) {
      codes.Prefetch();
      HWY_UNROLL(2)
      for (int half = 0; half < 2; ++half, a += kUnit / 2) {
        HWY_UNROLL(1)
        for (int64_t lane = 0; lane < kPanel; lane += kLanes) {
          const Centering centering(b, parameters, lane);
          Floats sums[2] = {hn::Zero(kFloats), hn::Zero(kFloats)};
          HWY_UNROLL(4)
          for (int q = 0; q < kQuads / 2; ++q) {
            const Quads quads = codes.Load(half * kQuads / 2 + q, lane);
            HWY_UNROLL(4)
            for (int j = 0; j < 4; ++j) {
              sums[j % 2] =
                  hn::MulAdd(centering.Of(quads, j),
                             hn::Set(kFloats, a[4 * q + j]), sums[j % 2]);
            }
          }
          Floats part =
              hn::Mul(hn::Add(sums[0], sums[1]), parameters.Scales(lane));
          if (b.offsets != nullptr) {
            part = hn::MulAdd(parameters.Offsets(lane),
                              hn::Set(kFloats, *half_sum), part);
          }
          hn::StoreU(hn::Add(hn::LoadU(kFloats, totals + lane), part), kFloats,
                     totals + lane);
        }
        ++half_sum;
        if (half == 1 || b.has_half_steps()) parameters.NextStep();
      }
    }
  }
}

template <typename Codes>
void Decode(const Matrix& matrix, int64_t panel, int64_t first_unit,
            int64_t units, float* to, int64_t pitch) {
  const Matrix b = matrix;
  Codes codes(b, panel, first_unit);
  Parameters parameters(b, panel, first_unit);
  for (; units > 0; --units, codes.NextUnit()) {
    codes.Prefetch();
    HWY_UNROLL(1)
    for (int half = 0; half < 2; ++half, to += kUnit / 2 * pitch) {
      HWY_UNROLL(1)
      for (int64_t lane = 0; lane < kPanel; lane += kLanes) {
        const Centering centering(b, parameters, lane);
        const Floats scales = parameters.Scales(lane);
        const Floats offsets =
            b.offsets != nullptr ? parameters.Offsets(lane) : hn::Zero(kFloats);
        HWY_UNROLL(1)
        for (int q = 0; q < kQuads / 2; ++q) {
          const Quads quads = codes.Load(half * kQuads / 2 + q, lane);
          HWY_UNROLL(4)
          for (int j = 0; j < 4; ++j) {
            hn::StoreU(hn::MulAdd(centering.Of(quads, j), scales, offsets),
                       kFloats, to + (4 * q + j) * pitch + lane);
          }
        }
      }
      if (half == 1 || b.has_half_steps()) parameters.NextStep();
    }
  }
}

template <int kBits, bool kHasLevels = false>
FormatLoops LoopsOf() {
  using Packing = Codes<kBits, kHasLevels>;
  return {ByRounded<Packing>, ByFloats<Packing>, Multiply<Packing>,
          Decode<Packing>};
}

FormatLoops OfFormat(const BlockFormat& format) {
  switch (format.bits) {
    case 2:
      return LoopsOf<2>();
    case 3:
      return LoopsOf<3>();
    case 4:
      return format.levels ? LoopsOf<4, true>() : LoopsOf<4>();
    case 5:
      return LoopsOf<5>();
    case 6:
      return LoopsOf<6>();
    default:
      return LoopsOf<8>();
  }
}

constexpr Loops kRoutines = {Round, OfFormat};

#endif  // HWY_TARGET == HWY_SCALAR

}  // namespace
}  // namespace strida::internal::cpu::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strida::internal::cpu::quantized {

const Loops& LoopsFor(int64_t targets) { STRIDA_RETURN_BEST_ROUTINES(targets) }

}  // namespace strida::internal::cpu::quantized
#endif
