// The register tiles of a matrix product.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "strida/device/cpu/simd/routines.h"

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
constexpr int64_t kLineBytes = 64;
constexpr int kUnrolledSteps = 4;
constexpr int kPanelLines = kPanelWidth<float> * sizeof(float) / kLineBytes;
// A processor's own prefetcher brings one line of `b` from L2 in the time of a
// step, but not several. Asking for every other line is then enough.
constexpr int kFetchedPanelLines = kPanelLines / 2;
constexpr int64_t kPanelFetchBytes = 1024;
// How many lines of GemmBlock::upcoming an unrolled loop may fetch.
constexpr int kUpcomingLines = kPanelLines > 1 ? 2 : 1;

// Walks over GemmBlock::upcoming, evenly through the block's unrolled loops.
struct Lookahead {
  HWY_INLINE void Advance(const Runs& runs) {
    for (int i = 0; i < kUpcomingLines; ++i) {
      __builtin_prefetch(reinterpret_cast<const void*>(at), 0, /*to L2*/ 2);
      at += step;
    }
    if (HWY_LIKELY(at < run_end)) return;
    run_end += runs.pitch;
    at = run_end - runs.length;
  }

  uintptr_t at;
  uintptr_t run_end;
  int64_t step;
};

// How a tile walks along k. The last two are unrolled, which leaves more of the
// processor's front end to a sibling thread, and need dense panels.
enum class Walk : uint8_t { kAnyPitch, kDense, kScattered };

// A row of tiles.
template <typename T>
struct Strip {
  const T* rows[kGemmTileRows];
  const int32_t* depths;  // For Walk::kScattered.
  const T* b;             // Moves on with each tile, as `c` does.
  T* c;
  int64_t c_pitch;
  bool accumulate;
  // The next strip's rows of `a` are fetched a few lines with each tile.
  uintptr_t next_rows;
  int64_t fetched_bytes;
  int64_t bytes_per_tile;
  Lookahead lookahead;
};

HWY_INLINE void Fetch(uintptr_t address) {
  hwy::Prefetch(reinterpret_cast<const std::byte*>(address));
}

template <typename T>
HWY_INLINE void FetchNextRows(const GemmBlock& block, Strip<T>& strip) {
  constexpr auto kSize = static_cast<int64_t>(sizeof(T));
  const int64_t end =
      HWY_MIN(block.k * kSize, strip.fetched_bytes + strip.bytes_per_tile);
  for (; strip.fetched_bytes < end; strip.fetched_bytes += kLineBytes) {
    for (int64_t i = 0; i < kGemmTileRows; ++i) {
      Fetch(strip.next_rows + i * block.a_pitch * kSize + strip.fetched_bytes);
    }
  }
}

template <typename T, int kRows, int kVectors, Walk kWalk, bool kLooksAhead>
HWY_INLINE void Tile(const GemmBlock& block, Strip<T>& strip) {
  const Tag<T> d;
  constexpr int64_t kN = kLanes<T>;
  T* const c = strip.c;
  const int64_t c_pitch = strip.c_pitch;
  Vector<T> sums[kRows][kVectors];
  const T* rows[kRows];
  HWY_UNROLL(8)
  for (int i = 0; i < kRows; ++i) {
    rows[i] = strip.rows[i];
    for (int64_t end = kVectors * kN; end > 0; end -= kLineBytes / sizeof(T)) {
      hwy::Prefetch(c + i * c_pitch + end - 1);
    }
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j) sums[i][j] = hn::Zero(d);
  }
  const int32_t* const depths = strip.depths;
  const int64_t b_pitch =
      kWalk == Walk::kAnyPitch ? block.b_pitch : kPanelWidth<T>;
  const T* b = strip.b;
  const auto step = [&](int64_t p) HWY_ATTR __attribute__((always_inline)) {
    Vector<T> right[kVectors];
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j) right[j] = hn::LoadU(d, b + j * kN);
    if (kWalk == Walk::kAnyPitch) {
      hwy::Prefetch(b + 8 * kPanelWidth<T>);
    } else {
      for (int j = 0; j < kFetchedPanelLines; ++j) {
        Fetch(reinterpret_cast<uintptr_t>(b) + kPanelFetchBytes +
              j * (2 * kLineBytes));
      }
    }
    b += b_pitch;
    const int64_t at = kWalk == Walk::kScattered ? depths[p] : p;
    HWY_UNROLL(8)
    for (int i = 0; i < kRows; ++i) {
      const Vector<T> left = hn::Set(d, rows[i][at]);
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j) {
        sums[i][j] = hn::MulAdd(left, right[j], sums[i][j]);
      }
    }
  };
  const int64_t depth = block.k;
  int64_t p = 0;
  if constexpr (kWalk != Walk::kAnyPitch) {
    Lookahead lookahead = strip.lookahead;
    HWY_UNROLL(1)
    for (; p < (depth & -kUnrolledSteps); p += kUnrolledSteps) {
      if constexpr (kLooksAhead) lookahead.Advance(block.upcoming);
      HWY_UNROLL(4)
      for (int i = 0; i < kUnrolledSteps; ++i) {
        step(p + i);
        // Or else the compiler gathers the steps' loads, and spills sums.
        asm volatile("" ::: "memory");
      }
    }
    strip.lookahead = lookahead;
  }
  HWY_UNROLL(1)
  for (; p < depth; ++p) step(p);
  if (strip.accumulate) {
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

template <typename T, int kRows, int kVectors, Walk kWalk,
          bool kLooksAhead = false>
HWY_NOINLINE void Tiles(const GemmBlock& block, Strip<T>& strip,
                        int64_t count) {
  HWY_UNROLL(1)
  for (; count > 0; --count) {
    FetchNextRows(block, strip);
    Tile<T, kRows, kVectors, kWalk, kLooksAhead>(block, strip);
    strip.b += block.b_panel_stride;
    strip.c += kPanelWidth<T>;
  }
}

// One row against several panels at once, so that enough sums are in flight to
// hide each one's latency. They add in a Tile's order. Returns how many of the
// `count` panels are left.
template <typename T>
HWY_NOINLINE int64_t RowTiles(const GemmBlock& block, Strip<T>& strip,
                              int64_t count) {
  const Tag<T> d;
  constexpr int kVectors = 8;
  constexpr int kPanels = kVectors / kTileVectors;
  for (; count >= kPanels; count -= kPanels) {
    Vector<T> sums[kVectors];
    HWY_UNROLL(8)
    for (int j = 0; j < kVectors; ++j) sums[j] = hn::Zero(d);
    const T* b = strip.b;
    for (int64_t p = 0; p < block.k; ++p, b += block.b_pitch) {
      const Vector<T> left = hn::Set(d, strip.rows[0][p]);
      HWY_UNROLL(8)
      for (int j = 0; j < kVectors; ++j) {
        const T* right = b + j / kTileVectors * block.b_panel_stride +
                         j % kTileVectors * kLanes<T>;
        if (j % kTileVectors * kLanes<T> * sizeof(T) % kLineBytes == 0) {
          Fetch(reinterpret_cast<uintptr_t>(right) + kPanelFetchBytes);
        }
        sums[j] = hn::MulAdd(left, hn::LoadU(d, right), sums[j]);
      }
    }
    HWY_UNROLL(8)
    for (int j = 0; j < kVectors; ++j, strip.c += kLanes<T>) {
      if (strip.accumulate) sums[j] = hn::Add(sums[j], hn::LoadU(d, strip.c));
      hn::StoreU(sums[j], d, strip.c);
    }
    strip.b += kPanels * block.b_panel_stride;
  }
  return count;
}

// Tiles of `rows` and `vectors` are at (rows - 1) * kTileVectors + vectors - 1.
template <typename T, int... kIndex>
constexpr auto TileTable(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array{Tiles<T, kIndex / kTileVectors + 1,
                          kIndex % kTileVectors + 1, Walk::kAnyPitch>...};
}

// The height of the next strip. Two of middling height beat a full one and a
// flat one.
constexpr int64_t kMiddling = 4;
HWY_INLINE int64_t StripRows(int64_t left) {
  if (left <= kGemmTileRows) return left;
  return left <= 2 * kMiddling ? kMiddling : kGemmTileRows;
}

// For whole, dense panels, and kMiddling or kGemmTileRows rows.
template <typename T, Walk kWalk>
HWY_INLINE auto UnrolledTiles(const GemmBlock& block, int64_t rows) {
  if (rows == kMiddling) return Tiles<T, kMiddling, kTileVectors, kWalk>;
  const bool looks_ahead = block.upcoming.count != 0;
  return looks_ahead ? Tiles<T, kGemmTileRows, kTileVectors, kWalk, true>
                     : Tiles<T, kGemmTileRows, kTileVectors, kWalk>;
}

// What the strips of a block share.
template <typename T>
HWY_INLINE Strip<T> StartBlock(const GemmBlock& block) {
  Strip<T> strip = {};
  const Runs& runs = block.upcoming;
  if (runs.count == 0) return strip;
  const int64_t panels = block.n / kPanelWidth<T>;
  const int64_t fetches = (block.m - 1) / kGemmTileRows * panels *
                          (block.k / kUnrolledSteps) * kUpcomingLines;
  strip.lookahead = {
      runs.first, runs.first + runs.length,
      HWY_MIN(kLineBytes, runs.count * runs.length / (fetches + 1) + 1)};
  return strip;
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
  const int64_t rest = block.n % kWidth;
  const int64_t panels = block.n / kWidth;
  const auto row_bytes = static_cast<int64_t>(block.k * sizeof(T));
  // Rows a multiple of 2 KiB apart share sets of L1, so they are copied.
  constexpr int64_t kNearPitch = 400;
  T near[kGemmTileRows][kNearPitch];
  const bool copies = panels >= 8 && block.k <= kNearPitch &&
                      block.a_pitch * sizeof(T) % 2048 == 0;
  Strip<T> strip = StartBlock<T>(block);
  // With one tile, the processor's own prefetcher does better than a burst.
  if (row_bytes >= 4 * kLineBytes && panels > 1) {
    strip.bytes_per_tile = row_bytes / panels + 1;
  }
  for (int64_t row = 0, rows = 0; row < block.m; row += rows) {
    rows = StripRows(block.m - row);
    const T* a = static_cast<const T*>(block.a) + row * block.a_pitch;
    for (int64_t i = 0; i < rows; ++i) {
      strip.rows[i] = a + i * block.a_pitch;
      if (!copies) continue;
      std::memcpy(near[i], strip.rows[i], row_bytes);
      strip.rows[i] = near[i];
    }
    strip.next_rows =
        reinterpret_cast<uintptr_t>(a) + rows * block.a_pitch * sizeof(T);
    strip.fetched_bytes = 0;
    strip.b = static_cast<const T*>(block.b);
    strip.c = static_cast<T*>(block.c) + row * block.c_pitch;
    strip.c_pitch = block.c_pitch;
    strip.accumulate = block.accumulate;
    const auto* tiles = &kTiles[(rows - 1) * kTileVectors];
    auto whole = tiles[kTileVectors - 1];
    int64_t left = panels;
    if constexpr (std::is_floating_point_v<T>) {
      if (block.b_pitch == kWidth &&
          (rows == kGemmTileRows || rows == kMiddling)) {
        whole = UnrolledTiles<T, Walk::kDense>(block, rows);
      } else if (block.b_pitch == kWidth && rows == 1) {
        left = RowTiles(block, strip, panels);
      }
    }
    whole(block, strip, left);
    if (rest == 0) continue;
    if (rest % kN == 0) {
      tiles[rest / kN - 1](block, strip, 1);
      continue;
    }
    T edge[kGemmTileRows * kWidth];
    T* c = std::exchange(strip.c, edge);
    strip.c_pitch = kWidth;
    strip.accumulate = false;
    tiles[rest / kN](block, strip, 1);
    for (int64_t i = 0; i < rows; ++i, c += block.c_pitch) {
      for (int64_t j = 0; j < rest; j += kN) {
        Vector<T> sum = hn::LoadU(d, edge + i * kWidth + j);
        if (block.accumulate) sum = hn::Add(sum, hn::LoadN(d, c + j, rest - j));
        hn::StoreN(sum, d, c + j, rest - j);
      }
    }
  }
}

template <typename T>
void MultiplyScattered(const GemmBlock& block, GemmOffsets offsets) {
  Strip<T> strip = StartBlock<T>(block);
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
    UnrolledTiles<T, Walk::kScattered>(block, rows)(block, strip,
                                                    block.n / kPanelWidth<T>);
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
    gemm.multiply = MultiplyBlock<T>;
    gemm.pack = Pack<T>;
    if constexpr (std::is_floating_point_v<T>) {
      gemm.multiply_scattered = MultiplyScattered<T>;
    }
  });
}

}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
