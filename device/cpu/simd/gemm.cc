// Products by panels whose factors and sums are all of one type.

#include <cstdint>
#include <type_traits>

#include "strida/device/cpu/simd/routines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/gemm.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/cache_control.h"
#include "hwy/highway.h"
#include "strida/device/cpu/simd/loops-inl.h"
#include "strida/device/cpu/simd/terms-inl.h"
#include "strida/device/cpu/simd/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {
namespace {

template <typename T>
void MultiplyScattered(const GemmBlock& block, GemmOffsets offsets) {
  using Terms = PlainTerms<T>;
  Strip<Terms> strip = StartBlock<Terms>(block);
  strip.depths = offsets.depths;
  strip.c_pitch = block.c_pitch;
  strip.accumulate = block.accumulate;
  for (int64_t row = 0, rows = 0; row < block.m; row += rows) {
    rows = StripRows(block.m - row) <= kMiddling ? kMiddling : kGemmTileRows;
    for (int64_t i = 0; i < rows; ++i) {
      strip.rows[i] = static_cast<const T*>(block.a) + offsets.rows[row + i];
    }
    strip.b = static_cast<const T*>(block.b);
    strip.c = static_cast<T*>(block.c) + row * block.c_pitch;
    UnrolledTiles<Terms, Walk::kScattered>(block, rows)(
        block, strip, block.n / kPanelWidth<T>);
  }
}

// Works down a few rows at a time, so that both sides move in runs.
template <typename T>
void Pack(const Rows& b, void* panels, int64_t panel_stride) {
  const Tag<T> d;
  constexpr int64_t kN = kLanes<T>;
  constexpr int64_t kWidth = kPanelWidth<T>;
  constexpr int64_t kRun = 8;
  const auto [data, pitch, rows, columns] = b;
  for (int64_t first = 0; first < rows; first += kRun) {
    const int64_t count = HWY_MIN(kRun, rows - first);
    const T* in = static_cast<const T*>(data) + first * pitch;
    T* out = static_cast<T*>(panels) + first * kWidth;
    int64_t left = columns;
    for (; left >= kWidth; left -= kWidth, in += kWidth, out += panel_stride) {
      for (int64_t i = 0; i < count; ++i) {
        hwy::Prefetch(in + (i + kRun) * pitch);
        for (int64_t j = 0; j < kWidth; j += kN) {
          hn::StoreU(hn::LoadU(d, in + i * pitch + j), d, out + i * kWidth + j);
        }
      }
    }
    for (int64_t i = 0; left > 0 && i < count; ++i) {
      for (int64_t j = 0; j < kWidth; j += kN) {
        hn::StoreU(
            j < left ? hn::LoadN(d, in + i * pitch + j, left - j) : hn::Zero(d),
            d, out + i * kWidth + j);
      }
    }
  }
}

}  // namespace

void InstallGemm(Routines& routines) {
  ForEachProductType(routines, []<typename T>(T, GemmRoutines& gemm) {
    gemm.panel_width = kPanelWidth<T>;
    gemm.multiply = MultiplyBlock<PlainTerms<T>>;
    gemm.pack = Pack<T>;
    if constexpr (std::is_floating_point_v<T>) {
      gemm.multiply_scattered = MultiplyScattered<T>;
    }
  });
}

}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
