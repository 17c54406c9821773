// The register tiles of a matrix product.

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/types/span.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/core/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/gemm.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/cache_control.h"
#include "hwy/highway.h"
#include "strida/device/cpu/simd/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {
namespace {

// A tile's sums take three quarters of the registers.
constexpr int kTileVectors = HWY_REGISTERS / 8;
template <typename T>
constexpr int64_t kPanelWidth = kTileVectors * kLanes<T>;

template <typename T, int kRows, int kVectors>
void Tile(const GemmBlock& block, const T* a, const T* b, T* c, int64_t c_pitch,
          bool accumulate) {
  const Tag<T> d;
  constexpr int64_t kN = kLanes<T>;
  Vector<T> sums[kRows][kVectors];
  const T* rows[kRows];
  HWY_UNROLL(8)
  for (int i = 0; i < kRows; ++i) {
    rows[i] = a + i * block.a_pitch;
    // Keeps the pointer in a register, and its arithmetic out of the loop.
    asm("" : "+r"(rows[i]));
    hwy::Prefetch(c + i * c_pitch + kVectors * kN - 1);
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j) sums[i][j] = hn::Zero(d);
  }
  const int64_t depth = block.k;
  const int64_t b_pitch = block.b_pitch;
  // Unrolled, the compiler gathers the loads of several steps and spills sums.
  HWY_UNROLL(1)
  for (int64_t p = 0; p < depth; ++p) {
    Vector<T> right[kVectors];
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j) right[j] = hn::LoadU(d, b + j * kN);
    hwy::Prefetch(b + 8 * kPanelWidth<T>);
    b += b_pitch;
    HWY_UNROLL(8)
    for (int i = 0; i < kRows; ++i) {
      const Vector<T> left = hn::Set(d, rows[i][p]);
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j) {
        sums[i][j] = hn::MulAdd(left, right[j], sums[i][j]);
      }
    }
  }
  if (accumulate) {
    HWY_UNROLL(8)
    for (int i = 0; i < kRows; ++i) {
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j) {
        sums[i][j] =
            hn::Add(sums[i][j], hn::LoadU(d, c + i * c_pitch + j * kN));
      }
    }
  }
  HWY_UNROLL(8)
  for (int i = 0; i < kRows; ++i) {
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j) {
      hn::StoreU(sums[i][j], d, c + i * c_pitch + j * kN);
    }
  }
}

// Tile<T, rows, vectors> is at (rows - 1) * kTileVectors + vectors - 1.
template <typename T, int... kIndex>
constexpr auto TileTable(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array{
      Tile<T, kIndex / kTileVectors + 1, kIndex % kTileVectors + 1>...};
}

// A few rows of `a` stay in L1 while the panels of `b` stream past from L2, so
// `a` needs no packing and `c` is written along its rows.
template <typename T>
void MultiplyBlock(const GemmBlock& block) {
  static constexpr auto kTiles = TileTable<T>(
      std::make_integer_sequence<int, kGemmTileRows * kTileVectors>());
  const Tag<T> d;
  constexpr int64_t kN = kLanes<T>;
  constexpr int64_t kWidth = kPanelWidth<T>;
  constexpr int64_t kLine = 64 / sizeof(T);
  const int64_t rest = block.n % kWidth;
  const int64_t panels = block.n / kWidth;
  // The next rows of `a` are fetched a little with each panel.
  const int64_t fetch =
      block.k < 4 * kLine ? 0
                          : (block.k / kLine / HWY_MAX(panels, 1) + 1) * kLine;
  for (int64_t row = 0, rows = 0; row < block.m; row += rows) {
    const int64_t left = block.m - row;
    // Two tiles of middling height beat a full one and a flat one.
    rows = left <= kGemmTileRows       ? left
           : left <= kGemmTileRows + 2 ? 4
                                       : kGemmTileRows;
    const auto* tiles = &kTiles[(rows - 1) * kTileVectors];
    const T* a = static_cast<const T*>(block.a) + row * block.a_pitch;
    const T* b = static_cast<const T*>(block.b);
    T* c = static_cast<T*>(block.c) + row * block.c_pitch;
    for (int64_t panel = 0; panel < panels; ++panel) {
      const int64_t end = HWY_MIN(block.k, (panel + 1) * fetch);
      for (int64_t p = panel * fetch; p < end; p += kLine) {
        for (int64_t i = 0; i < kGemmTileRows; ++i) {
          hwy::Prefetch(a + (rows + i) * block.a_pitch + p);
        }
      }
      tiles[kTileVectors - 1](block, a, b, c, block.c_pitch, block.accumulate);
      b += block.b_panel_stride;
      c += kWidth;
    }
    if (rest == 0) continue;
    if (rest % kN == 0) {
      tiles[rest / kN - 1](block, a, b, c, block.c_pitch, block.accumulate);
      continue;
    }
    T edge[kGemmTileRows * kWidth];
    tiles[rest / kN](block, a, b, edge, kWidth, false);
    for (int64_t i = 0; i < rows; ++i, c += block.c_pitch) {
      for (int64_t j = 0; j < rest; j += kN) {
        Vector<T> sum = hn::LoadU(d, edge + i * kWidth + j);
        if (block.accumulate) sum = hn::Add(sum, hn::LoadN(d, c + j, rest - j));
        hn::StoreN(sum, d, c + j, rest - j);
      }
    }
  }
}

// One side of a product of rows with rows.
template <typename T>
struct Side {
  const T* data;
  int64_t pitch;
  int64_t count;
  int64_t c_stride;
};

// Every row of `many` with the kFew rows of `few`.
template <typename T, int kFew>
void DotRows(const GemmBlock& block, Side<T> many, Side<T> few, T* c) {
  const Tag<T> d;
  constexpr int64_t kN = kLanes<T>;
  constexpr int kMany = 4;
  const int64_t depth = block.k;
  for (int64_t first = 0; first < many.count; first += kMany) {
    Vector<T> sums[kMany][kFew];
    const T* rows[kMany];
    HWY_UNROLL(4)
    for (int i = 0; i < kMany; ++i) {
      rows[i] = many.data + HWY_MIN(first + i, many.count - 1) * many.pitch;
      for (int j = 0; j < kFew; ++j) sums[i][j] = hn::Zero(d);
    }
    const auto step = [&](auto load) HWY_ATTR __attribute__((always_inline)) {
      Vector<T> right[kFew];
      HWY_UNROLL(4)
      for (int j = 0; j < kFew; ++j) right[j] = load(few.data + j * few.pitch);
      HWY_UNROLL(4)
      for (int i = 0; i < kMany; ++i) {
        const Vector<T> left = load(rows[i]);
        HWY_UNROLL(4)
        for (int j = 0; j < kFew; ++j) {
          sums[i][j] = hn::MulAdd(left, right[j], sums[i][j]);
        }
      }
    };
    int64_t p = 0;
    for (; p + kN <= depth; p += kN) {
      step([&](const T* row) HWY_ATTR { return hn::LoadU(d, row + p); });
    }
    if (p < depth) {
      step([&](const T* row)
               HWY_ATTR { return hn::LoadN(d, row + p, depth - p); });
    }
    HWY_UNROLL(4)
    for (int i = 0; i < kMany; ++i) {
      if (first + i >= many.count) break;
      HWY_UNROLL(4)
      for (int j = 0; j < kFew; ++j) {
        T& out = c[(first + i) * many.c_stride + j * few.c_stride];
        const T sum = FoldLanes<Add>(sums[i][j]);
        out = block.accumulate ? out + sum : sum;
      }
    }
  }
}

template <typename T>
void Dot(const GemmBlock& block) {
  Side<T> many{static_cast<const T*>(block.a), block.a_pitch, block.m,
               block.c_pitch};
  Side<T> few{static_cast<const T*>(block.b), block.b_pitch, block.n, 1};
  if (many.count < few.count) std::swap(many, few);
  for (T* c = static_cast<T*>(block.c); few.count > 0;) {
    const int64_t count = few.count == 4 ? 2 : HWY_MIN(few.count, 3);
    (count == 1   ? DotRows<T, 1>
     : count == 2 ? DotRows<T, 2>
                  : DotRows<T, 3>)(block, many, few, c);
    few.data += count * few.pitch;
    few.count -= count;
    c += count * few.c_stride;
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

template <typename T>
void Stencil(const void* in, absl::Span<const int64_t> taps,
             const void* weights, void* out, int64_t count) {
  const Tag<T> d;
  constexpr int kVectors = HWY_MIN(8, kGranule / kLanes<T>);
  const size_t num_taps = taps.size();
  for (int64_t i = 0; i < count; i += kVectors * kLanes<T>) {
    Vector<T> sums[kVectors];
    for (Vector<T>& sum : sums) sum = hn::Zero(d);
    HWY_UNROLL(1)
    for (size_t t = 0; t < num_taps; ++t) {
      const T* run = static_cast<const T*>(in) + taps[t] + i;
      const Vector<T> weight = hn::Set(d, static_cast<const T*>(weights)[t]);
      HWY_UNROLL(8)
      for (int j = 0; j < kVectors; ++j) {
        sums[j] =
            hn::MulAdd(weight, hn::LoadU(d, run + j * kLanes<T>), sums[j]);
      }
    }
    for (int j = 0; j < kVectors; ++j) {
      hn::StoreU(sums[j], d, static_cast<T*>(out) + i + j * kLanes<T>);
    }
  }
}

template <typename T>
constexpr GemmRoutines kGemm = {kPanelWidth<T>, MultiplyBlock<T>, Dot<T>,
                                Pack<T>, Stencil<T>};

}  // namespace

void InstallGemm(Routines& routines) {
  routines.gemm[DType::kI32] = kGemm<uint32_t>;
  routines.gemm[DType::kI64] = kGemm<uint64_t>;
  routines.gemm[DType::kF32] = kGemm<float>;
  routines.gemm[DType::kF64] = kGemm<double>;
}

}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
