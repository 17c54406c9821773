// The register tiles of a matrix product, for any of terms-inl.h's Terms.

// Included once for each target.
#if defined(STRIDA_DEVICE_CPU_SIMD_TILES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDA_DEVICE_CPU_SIMD_TILES_INL_H_
#undef STRIDA_DEVICE_CPU_SIMD_TILES_INL_H_
#else
#define STRIDA_DEVICE_CPU_SIMD_TILES_INL_H_
#endif

#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "hwy/cache_control.h"
#include "hwy/highway.h"
#include "strida/device/cpu/simd/loops-inl.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/device/cpu/simd/terms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {

// A tile's sums take three quarters of the registers.
inline constexpr int kTileVectors = HWY_REGISTERS / 8;
template <typename T>
inline constexpr int64_t kPanelWidth = kTileVectors * kLanes<T>;
// A step takes one run along k, and so many elements of a panel.
template <typename Terms>
inline constexpr int64_t kStepElements =
    kPanelWidth<typename Terms::Sum> * Terms::kRun;
template <typename Terms>
inline constexpr int kStepLines =
    kStepElements<Terms> * sizeof(typename Terms::B) / kLineBytes;
inline constexpr int kUnrolledSteps = 4;
inline constexpr int64_t kPanelFetchBytes = 1024;
// How many lines of GemmBlock::upcoming an unrolled loop may fetch.
inline constexpr int kUpcomingLines = kStepLines<PlainTerms<float>> > 1 ? 2 : 1;

// Narrow panels are always dense, and have fewer shapes of tile.
template <typename Terms>
inline constexpr bool kIsNarrow =
    sizeof(typename Terms::B) < sizeof(typename Terms::Sum);

template <typename Terms>
HWY_INLINE int64_t Steps(const GemmBlock& block) {
  return (block.k + Terms::kRun - 1) / Terms::kRun;
}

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
template <typename Terms>
struct Strip {
  const Terms::A* rows[kGemmTileRows];
  const int32_t* depths;  // For Walk::kScattered.
  const Terms::B* b;      // Moves on with each tile, as `c` does.
  Terms::Sum* c;
  int64_t c_pitch;
  bool accumulate;
  // For bytes: what is accumulated lies so many bytes from `c`, at this pitch.
  uintptr_t addend_offset;
  int64_t addend_pitch;
  // The next strip's rows of `a` are fetched a few lines with each tile.
  uintptr_t next_rows;
  int64_t fetched_bytes;
  int64_t bytes_per_tile;
  Lookahead lookahead;
};

// What row `i` of the sums at `c` is added to.
template <typename Terms, typename T>
HWY_INLINE const T* Addend(const Strip<Terms>& strip, const T* c,
                           int64_t c_pitch, int64_t i) {
  if (sizeof(typename Terms::B) > 1) return c + i * c_pitch;
  return reinterpret_cast<const T*>(reinterpret_cast<uintptr_t>(c) +
                                    strip.addend_offset) +
         i * strip.addend_pitch;
}

template <typename Terms>
HWY_INLINE void FetchNextRows(const GemmBlock& block, Strip<Terms>& strip) {
  constexpr auto kSize = static_cast<int64_t>(sizeof(typename Terms::A));
  const int64_t end =
      HWY_MIN(block.k * kSize, strip.fetched_bytes + strip.bytes_per_tile);
  for (; strip.fetched_bytes < end; strip.fetched_bytes += kLineBytes) {
    for (int64_t i = 0; i < kGemmTileRows; ++i) {
      Fetch(reinterpret_cast<const void*>(strip.next_rows),
            i * block.a_pitch * kSize + strip.fetched_bytes);
    }
  }
}

// Or else the compiler gathers the loads of several steps, and spills sums.
HWY_INLINE void KeepLoadsApart() { asm volatile("" ::: "memory"); }

// A processor's own prefetcher brings one line of `b` from L2 in the time of a
// step, but not several. Asking for every other line is then enough.
template <typename Terms, Walk kWalk>
HWY_INLINE void FetchPanel(const typename Terms::B* b) {
  if (kWalk != Walk::kAnyPitch) {
    for (int j = 0; j < kStepLines<Terms> / 2; ++j) {
      Fetch(b, kPanelFetchBytes + j * (2 * kLineBytes));
    }
  } else if (kIsNarrow<Terms>) {
    for (int j = 0; j < kStepLines<Terms>; ++j) {
      Fetch(b, kStreamFetchBytes + j * kLineBytes);
    }
  } else {
    Fetch(b, 8 * kStepElements<Terms> * sizeof(*b));
  }
}

template <typename Terms, int kRows, int kVectors, Walk kWalk, bool kLooksAhead>
HWY_INLINE void Tile(const GemmBlock& block, Strip<Terms>& strip) {
  using T = Terms::Sum;
  const Tag<T> d;
  constexpr int64_t kN = kLanes<T>;
  T* const c = strip.c;
  const int64_t c_pitch = strip.c_pitch;
  Vector<T> sums[kRows][kVectors];
  const typename Terms::A* rows[kRows];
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
  const int64_t b_pitch = kWalk == Walk::kAnyPitch && !kIsNarrow<Terms>
                              ? block.b_pitch
                              : kStepElements<Terms>;
  const typename Terms::B* b = strip.b;
  const auto step = [&](int64_t p) HWY_ATTR __attribute__((always_inline)) {
    const int64_t at = kWalk == Walk::kScattered ? depths[p] : p * Terms::kRun;
    HWY_UNROLL(2)
    for (int part = 0; part < Terms::kParts; ++part) {
      if (part != 0) KeepLoadsApart();
      decltype(Terms::Right(LoadWhole(), b, 0)) right[kVectors];
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j) {
        right[j] = Terms::Right(LoadWhole(), b + j * kN * Terms::kRun, part);
      }
      if (part == 0) FetchPanel<Terms, kWalk>(b);
      HWY_UNROLL(8)
      for (int i = 0; i < kRows; ++i) {
        const auto left = Terms::Repeated(rows[i] + at, part);
        HWY_UNROLL(4)
        for (int j = 0; j < kVectors; ++j) {
          sums[i][j] = Terms::MulAdd(left, right[j], sums[i][j]);
        }
      }
    }
    b += b_pitch;
  };
  const int64_t depth = Steps<Terms>(block);
  int64_t p = 0;
  if constexpr (kWalk != Walk::kAnyPitch) {
    Lookahead lookahead = strip.lookahead;
    HWY_UNROLL(1)
    for (; p < (depth & -kUnrolledSteps); p += kUnrolledSteps) {
      if constexpr (kLooksAhead) lookahead.Advance(block.upcoming);
      HWY_UNROLL(4)
      for (int i = 0; i < kUnrolledSteps; ++i) {
        step(p + i);
        KeepLoadsApart();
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
        sums[i][j] = hn::Add(
            sums[i][j], hn::LoadU(d, Addend(strip, c, c_pitch, i) + j * kN));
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

template <typename Terms, int kRows, int kVectors, Walk kWalk,
          bool kLooksAhead = false>
HWY_NOINLINE void Tiles(const GemmBlock& block, Strip<Terms>& strip,
                        int64_t count) {
  HWY_UNROLL(1)
  for (; count > 0; --count) {
    FetchNextRows(block, strip);
    Tile<Terms, kRows, kVectors, kWalk, kLooksAhead>(block, strip);
    strip.b += block.b_panel_stride;
    strip.c += kPanelWidth<typename Terms::Sum>;
  }
}

// The block's last panel, if it is not whole, a vector at a time.
template <typename Terms, int kRows>
HWY_NOINLINE void Slivers(const GemmBlock& block, Strip<Terms>& strip,
                          int64_t /*count*/) {
  constexpr int64_t kN = kLanes<typename Terms::Sum>;
  HWY_UNROLL(1)
  for (int64_t left = block.n % (kTileVectors * kN); left > 0; left -= kN) {
    Tile<Terms, kRows, 1, Walk::kAnyPitch, false>(block, strip);
    strip.b += kN * Terms::kRun;
    strip.c += kN;
  }
}

// One row against several panels at once, so that enough sums are in flight to
// hide each one's latency. They add in a Tile's order. The panels lie far
// apart, so that each is followed by its neighbour in one long stream. Returns
// how many of the `count` panels are left.
template <typename Terms>
HWY_NOINLINE int64_t RowTiles(const GemmBlock& block, Strip<Terms>& strip,
                              int64_t count) {
  using T = Terms::Sum;
  const Tag<T> d;
  constexpr int kVectors = 8;
  constexpr int kPanels = kVectors / kTileVectors;
  const int64_t steps = Steps<Terms>(block);
  const int64_t range = count / kPanels;
  const int64_t b_gap = range * block.b_panel_stride;
  for (int64_t panel = 0; panel < range; ++panel) {
    Vector<T> sums[kVectors];
    HWY_UNROLL(8)
    for (int j = 0; j < kVectors; ++j) sums[j] = hn::Zero(d);
    const typename Terms::B* b = strip.b + panel * block.b_panel_stride;
    for (int64_t p = 0; p < steps; ++p, b += kStepElements<Terms>) {
      HWY_UNROLL(2)
      for (int part = 0; part < Terms::kParts; ++part) {
        const auto left =
            Terms::Repeated(strip.rows[0] + p * Terms::kRun, part);
        HWY_UNROLL(8)
        for (int j = 0; j < kVectors; ++j) {
          const int64_t at = j % kTileVectors * kLanes<T> * Terms::kRun;
          const auto* right = b + j / kTileVectors * b_gap + at;
          if (part == 0 && at * sizeof(*b) % kLineBytes == 0) {
            Fetch(right, kStreamFetchBytes);
          }
          sums[j] = Terms::MulAdd(left, Terms::Right(LoadWhole(), right, part),
                                  sums[j]);
        }
      }
    }
    HWY_UNROLL(8)
    for (int j = 0; j < kVectors; ++j) {
      T* c = strip.c + (panel + j / kTileVectors * range) * kPanelWidth<T> +
             j % kTileVectors * kLanes<T>;
      if (strip.accumulate) {
        sums[j] = hn::Add(sums[j], hn::LoadU(d, Addend(strip, c, 0, 0)));
      }
      hn::StoreU(sums[j], d, c);
    }
  }
  strip.b += kPanels * b_gap;
  strip.c += kPanels * range * kPanelWidth<T>;
  return count % kPanels;
}

template <typename Terms, int kRows, int kVectors>
constexpr auto TilesOfShape() {
  if constexpr (kIsNarrow<Terms> && kVectors < kTileVectors) {
    return Slivers<Terms, kRows>;
  } else {
    return Tiles<Terms, kRows, kVectors, Walk::kAnyPitch>;
  }
}

// Tiles of `rows` and `vectors` are at (rows - 1) * kTileVectors + vectors - 1.
template <typename Terms, int... kIndex>
constexpr auto TileTable(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array{TilesOfShape<Terms, kIndex / kTileVectors + 1,
                                 kIndex % kTileVectors + 1>()...};
}

// The height of the next strip. Two of middling height beat a full one and a
// flat one.
inline constexpr int64_t kMiddling = 4;
HWY_INLINE int64_t StripRows(int64_t left) {
  if (left <= kGemmTileRows) return left;
  return left <= 2 * kMiddling ? kMiddling : kGemmTileRows;
}

// For whole, dense panels, and kMiddling or kGemmTileRows rows.
template <typename Terms, Walk kWalk>
HWY_INLINE auto UnrolledTiles(const GemmBlock& block, int64_t rows) {
  if (rows == kMiddling) return Tiles<Terms, kMiddling, kTileVectors, kWalk>;
  const bool looks_ahead = block.upcoming.count != 0;
  return looks_ahead ? Tiles<Terms, kGemmTileRows, kTileVectors, kWalk, true>
                     : Tiles<Terms, kGemmTileRows, kTileVectors, kWalk>;
}

// What the strips of a block share.
template <typename Terms>
HWY_INLINE Strip<Terms> StartBlock(const GemmBlock& block) {
  Strip<Terms> strip = {};
  const Runs& runs = block.upcoming;
  if (runs.count == 0) return strip;
  const int64_t panels = block.n / kPanelWidth<typename Terms::Sum>;
  const int64_t fetches = (block.m - 1) / kGemmTileRows * panels *
                          (Steps<Terms>(block) / kUnrolledSteps) *
                          kUpcomingLines;
  strip.lookahead = {
      runs.first, runs.first + runs.length,
      HWY_MIN(kLineBytes, runs.count * runs.length / (fetches + 1) + 1)};
  return strip;
}

// A few rows of `a` stay in L1 while the panels of `b` stream past from L2, so
// `a` needs no packing and `c` is written along its rows. `start` is null, or
// as for NarrowGemm::multiply_from.
template <typename Terms>
HWY_NOINLINE void MultiplyFrom(const GemmBlock& block, const void* start) {
  using A = Terms::A;
  using T = Terms::Sum;
  static constexpr auto kTiles = TileTable<Terms>(
      std::make_integer_sequence<int, kGemmTileRows * kTileVectors>());
  const Tag<T> d;
  constexpr int64_t kN = kLanes<T>;
  constexpr int64_t kWidth = kPanelWidth<T>;
  const int64_t rest = block.n % kWidth;
  const int64_t panels = block.n / kWidth;
  const auto row_bytes =
      static_cast<int64_t>(Steps<Terms>(block) * Terms::kRun * sizeof(A));
  // Rows a multiple of 2 KiB apart share sets of L1, so they are copied.
  constexpr int64_t kNearPitch = 400 * Terms::kRun;
  A near[kGemmTileRows][kNearPitch];
  const bool copies = panels >= 8 && block.k <= kNearPitch &&
                      block.a_pitch * sizeof(A) % 2048 == 0;
  Strip<Terms> strip = StartBlock<Terms>(block);
  // With one tile, the processor's own prefetcher does better than a burst.
  if (row_bytes >= 4 * kLineBytes && panels > 1) {
    strip.bytes_per_tile = row_bytes / panels + 1;
  }
  for (int64_t row = 0, rows = 0; row < block.m; row += rows) {
    rows = StripRows(block.m - row);
    const A* a = static_cast<const A*>(block.a) + row * block.a_pitch;
    for (int64_t i = 0; i < rows; ++i) {
      strip.rows[i] = a + i * block.a_pitch;
      if (!copies) continue;
      std::memcpy(near[i], strip.rows[i], row_bytes);
      strip.rows[i] = near[i];
    }
    strip.next_rows =
        reinterpret_cast<uintptr_t>(a) + rows * block.a_pitch * sizeof(A);
    strip.fetched_bytes = 0;
    strip.b = static_cast<const Terms::B*>(block.b);
    strip.c = static_cast<T*>(block.c) + row * block.c_pitch;
    strip.c_pitch = block.c_pitch;
    const bool adds = block.accumulate || start != nullptr;
    strip.accumulate = adds;
    strip.addend_pitch = start != nullptr ? 0 : block.c_pitch;
    if (start != nullptr) {
      strip.addend_offset = reinterpret_cast<uintptr_t>(start) -
                            reinterpret_cast<uintptr_t>(strip.c);
    }
    const auto* tiles = &kTiles[(rows - 1) * kTileVectors];
    auto whole = tiles[kTileVectors - 1];
    int64_t left = panels;
    if constexpr (std::is_floating_point_v<T> || kIsNarrow<Terms>) {
      // The first of very few strips waits for memory, and not for arithmetic.
      const bool streams =
          kIsNarrow<Terms> && row == 0 && block.m <= 2 * kGemmTileRows;
      if (block.b_pitch == kWidth && !streams &&
          (rows == kGemmTileRows || rows == kMiddling)) {
        whole = UnrolledTiles<Terms, Walk::kDense>(block, rows);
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
    for (int64_t i = 0; i < rows; ++i) {
      const T* addend = Addend(strip, c, block.c_pitch, i);
      for (int64_t j = 0; j < rest; j += kN) {
        Vector<T> sum = hn::LoadU(d, edge + i * kWidth + j);
        if (adds) sum = hn::Add(sum, hn::LoadN(d, addend + j, rest - j));
        hn::StoreN(sum, d, c + i * block.c_pitch + j, rest - j);
      }
    }
  }
}

template <typename Terms>
void MultiplyBlock(const GemmBlock& block) {
  MultiplyFrom<Terms>(block, nullptr);
}

}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
