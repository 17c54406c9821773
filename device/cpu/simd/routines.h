#ifndef STRIDA_DEVICE_CPU_SIMD_ROUTINES_H_
#define STRIDA_DEVICE_CPU_SIMD_ROUTINES_H_

// The inner loops, compiled once for each SIMD target. Everything above them is
// compiled once and reaches them through this table. Strides and pitches count
// elements.

#include <bit>
#include <cstdint>

#include "absl/types/span.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal::cpu {

static_assert(std::endian::native == std::endian::little);

// A fixed array that an enum indexes.
template <typename Enum, Enum kLast, typename Value>
struct EnumArray {
  Value& operator[](Enum key) { return values[static_cast<int>(key)]; }
  const Value& operator[](Enum key) const {
    return values[static_cast<int>(key)];
  }
  Value values[static_cast<int>(kLast) + 1];
};
template <typename Value>
using ByDType = EnumArray<DType, DType::kF64, Value>;
template <typename Value>
using ByOp = EnumArray<backend::Op, backend::Op::kLessEqual, Value>;
template <typename Value>
using ByReduction =
    EnumArray<backend::Reduction, backend::Reduction::kArgMaximum, Value>;

// Elementwise loops take whole granules, so they need no code for a remainder.
inline constexpr int64_t kGranule = 32;

// out[i] = f(a[i], b[i], c[i]) for `count` elements, a multiple of kGranule. An
// argument whose bit is set in `uniform` is one granule, used over and over.
// `out` may be an argument of the same element size.
using Loop = void (*)(void* out, const void* a, const void* b, const void* c,
                      int64_t count, int uniform);

// The ops that one loop can chain, each still rounded by itself.
enum class FirstOp : uint8_t { kAdd, kSubtract, kMultiply };
enum class SecondOp : uint8_t {
  kAdd,
  kSubtract,
  kSubtractFrom,
  kMultiply,
  kMaximum,
};

template <typename Pointer>
struct Strided {
  Pointer data;
  int64_t row_stride;
  int64_t column_stride;
};
using CopyTile = void (*)(const Strided<void*>& to,
                          const Strided<const void*>& from, int64_t rows,
                          int64_t columns);

// A matrix whose rows are contiguous.
struct Rows {
  const void* data;
  int64_t pitch;
  int64_t rows;
  int64_t columns;
};

// Reduced values, and for kArgMinimum and kArgMaximum where they were found.
struct Partials {
  void* values;
  int64_t* indices;
};

// The most columns that Folds::each_column takes.
inline constexpr int64_t kMaxFoldedColumns = 1024;

struct Folds {
  void (*each_row)(const Rows& in, Partials out);
  void (*each_column)(const Rows& in, Partials out);
  void (*merge)(Partials into, Partials other, int64_t count);
};

// Memory to prefetch, which need not exist. All in bytes.
struct Runs {
  uintptr_t first = 0;
  int64_t pitch = 0;
  int64_t count = 0;
  int64_t length = 0;
};

// c[m, n] = a[m, k] * b[k, n], or that added to c.
struct GemmBlock {
  int64_t m, n, k;
  const void* a;
  int64_t a_pitch;
  const void* b;
  int64_t b_pitch;
  // From one panel of GemmRoutines::panel_width columns to the next. The last
  // panel must be readable to its full width.
  int64_t b_panel_stride;
  void* c;
  int64_t c_pitch;
  bool accumulate;
  // What the next block reads, which is fetched during this one if it can be.
  Runs upcoming = {};
};

// An `a` whose element [i, p] is at rows[i] + depths[p].
struct GemmOffsets {
  const int32_t* rows;
  const int32_t* depths;
};

inline constexpr int64_t kGemmTileRows = 6;

struct GemmRoutines {
  int64_t panel_width;
  void (*multiply)(const GemmBlock& block);
  // The same for floats, whole dense panels and `offsets` in place of a_pitch.
  // It may work on up to kGemmTileRows rows beyond m, which must exist.
  void (*multiply_scattered)(const GemmBlock& block, GemmOffsets offsets);
  // As `multiply`, where `b` is transposed: n rows of k elements.
  void (*dot)(const GemmBlock& block);
  // Cuts `b` into dense panels `panel_stride` apart, padded with zeros.
  void (*pack)(const Rows& b, void* panels, int64_t panel_stride);
  // out[i] = sum of weights[t] * in[taps[t] + i], for whole granules.
  void (*stencil)(const void* in, absl::Span<const int64_t> taps,
                  const void* weights, void* out, int64_t count);
};

// Four terms for each quad in a line of them. `channels` are rounded up to
// whole vectors, which `pitch` must hold.
struct WinogradTerms {
  float* data;
  int64_t pitch;   // From a quad to the next, and from a pixel to the next.
  int64_t stride;  // From a term to the next.
  int64_t channels;
};

// An output is doubted unless the magnitudes of its quad's 16 terms add up to
// at most so many times its own, and to no more than is safe from overflow.
inline constexpr float kWinogradMaxCancellation = 2048;
inline constexpr float kWinogradMaxTerms = 0x1p127F;
inline constexpr int64_t kWinogradDoubtWords = 2;

// What a line of quads gives, with the pitch and the channels of its terms.
struct WinogradOutputs {
  float* pixels;
  int64_t lines, width;  // Of `pixels`: one or two, and their length.
  // For each quad, the sums of its terms' magnitudes, and kWinogradDoubtWords
  // with a bit for each channel in which an output is doubted.
  float* magnitudes;
  uint64_t* doubts;
};

// The transforms that kernels/winograd.cc describes.
struct WinogradRoutines {
  // From taps[channels][9][width] to terms[16][channels][width].
  void (*filters)(const float* taps, int64_t channels, int64_t width,
                  float* terms);
  // The terms of the line of pixels first + second_weight * second.
  void (*inputs)(const float* first, const float* second, float second_weight,
                 const WinogradTerms& terms, int64_t quads);
  // Takes in one row of the summed terms. All four must be called, in order.
  void (*outputs[4])(const WinogradTerms& sums, const WinogradOutputs& out);
  // The largest magnitude in each row, of at least kGranule floats.
  void (*peaks)(const Rows& pixels, float* out);
};

// For f32 and f64. Each output may be the input.
struct RowRoutines {
  void (*softmax)(const void* in, void* out, int64_t rows,
                  const backend::SoftmaxKernel& kernel);
  // `scale` and `bias` may be null.
  void (*normalize)(const void* in, const void* scale, const void* bias,
                    void* out, int64_t rows,
                    const backend::NormalizeKernel& kernel);
  // The same in place for short rows, which lie transposed: as the first `rows`
  // columns of a matrix whose pitch is at least `rows` rounded up to granules.
  void (*softmax_across)(void* matrix, int64_t pitch, int64_t rows,
                         const backend::SoftmaxKernel& kernel);
  void (*normalize_across)(void* matrix, int64_t pitch, const void* scale,
                           const void* bias, int64_t rows,
                           const backend::NormalizeKernel& kernel);
  // One step of a softmax that sees its row in parts. Turns `scores` into
  // exp(scale * score - maximum), updates the row's running maximum and sum,
  // and rescales its `width` weighted sums to match.
  void (*softmax_step)(void* scores, int64_t count, double scale,
                       double* maximum, double* sum, void* weighted,
                       int64_t width);
};

// Sorting works on keys: signed integers of the elements' size and order.
struct SortRoutines {
  // With `merge_ties`, values that compare equal get one key. May be in place.
  void (*encode)(const void* values, void* keys, int64_t count, bool descending,
                 bool merge_ties);
  void (*decode)(void* keys, int64_t count, bool descending);
  // Copies the keys from `low` to `high`, inclusive, to their place in the
  // order within `out`, and returns that place as `range[0]` to `range[1]`.
  void (*extract)(const void* keys, int64_t count, int64_t low, int64_t high,
                  void* out, int64_t* range);
};

// An entry is null where the op does not take the dtype.
struct Routines {
  const char* target;
  // The Highway targets that it may use, for the families of loops that have
  // tables of their own: see for_targets.h.
  int64_t targets;
  // Whether the processor's own prefetcher feeds a loop that never pauses
  // better than requests would. AMD's do; Skylake's does not.
  bool feeds_lone_loops;
  ByOp<ByDType<Loop>> loops;     // By the arguments' dtype.
  ByDType<ByDType<Loop>> casts;  // From, to.
  // second(first(a, b), c).
  ByDType<EnumArray<FirstOp, FirstOp::kMultiply,
                    EnumArray<SecondOp, SecondOp::kMaximum, Loop>>>
      chains;
  ByDType<Loop> splat;  // Fills one granule with the element at `a`.
  // Copies past the cache if `out` starts a cache line. Call hwy::FlushStream
  // before another thread reads the result.
  ByDType<Loop> stream;
  ByDType<CopyTile> copy;
  ByReduction<ByDType<Folds>> folds;
  ByDType<GemmRoutines> gemm;
  WinogradRoutines winograd;
  ByDType<RowRoutines> rows;
  ByDType<SortRoutines> sort;
};

// One table for each target that this machine runs, best first. Never empty.
// Those that only add dot products have the same entries as the next.
absl::Span<const Routines> SupportedRoutines();

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_SIMD_ROUTINES_H_
