#ifndef STRIDA_DEVICE_CPU_QUANTIZED_LOOPS_H_
#define STRIDA_DEVICE_CPU_QUANTIZED_LOOPS_H_

// The inner loops of a product by a quantized matrix, for each SIMD target.

#include <cstddef>
#include <cstdint>

#include "hwy/cache_control.h"
#include "strida/tensor/backend/block_format.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal::cpu::quantized {

inline constexpr int64_t kPanel = backend::QuantizedMatrix::kPanel;
inline constexpr int64_t kUnit = backend::QuantizedMatrix::kUnit;

// How far the loops look ahead, in bytes, to cover the latency of memory.
inline constexpr int64_t kCodesAhead = 8192;
inline constexpr int64_t kParametersAhead = 1024;

// Asks for memory that need not exist.
inline void Fetch(const void* from, int64_t bytes_ahead) {
  hwy::Prefetch(reinterpret_cast<const char*>(
      reinterpret_cast<uintptr_t>(from) + bytes_ahead));
}

// A backend::QuantizedMatrix in memory. A part that it lacks is null.
struct Matrix {
  // A step is what has one scale on both sides: a unit, or each half of one.
  bool has_half_steps() const { return format.block < kUnit; }

  BlockFormat format;
  DType scale_dtype;
  int64_t panels, units, blocks, groups;
  const uint32_t* codes = nullptr;
  const std::byte* scales = nullptr;
  const uint8_t* zero_points = nullptr;
  const std::byte* offsets = nullptr;
  const int8_t* scale_factors = nullptr;
  const int8_t* offset_factors = nullptr;
};

// A unit of a row of `a`, rounded to bytes.
struct RoundedUnit {
  int8_t codes[kUnit];
  float scale;
  // For each step: what the matrix's common zero point adds to an integer sum,
  // and the sum of the values.
  int32_t starts[2];
  float sums[2];
};

// Some of the matrix's panels, and where their sums go.
struct Columns {
  int64_t first_panel;
  int64_t panels;
  float* sums;
  int64_t pitch;
};

// The most that `multiply` rounds its rows and its columns up to.
inline constexpr int64_t kTileRows = 4;
inline constexpr int64_t kStrip = 3 * kPanel;
// The scratch that it needs.
inline constexpr int64_t kUnpackedBytes = 48 << 10;

// What depends on how codes are packed.
struct FormatLoops {
  // One row by the matrix, which streams from memory. The floats fill whole
  // units; with offsets, `sums` has that of each half unit.
  void (*by_rounded)(const Matrix& b, const RoundedUnit* a, const Columns& out);
  void (*by_floats)(const Matrix& b, const float* a, const float* sums,
                    const Columns& out);
  // Many rows, each of all the matrix's units.
  void (*multiply)(const Matrix& b, const RoundedUnit* a, int64_t rows,
                   const Columns& out, std::byte* scratch);
  // Writes the values of some units of a panel, as rows of kPanel.
  void (*decode)(const Matrix& b, int64_t panel, int64_t first_unit,
                 int64_t units, float* to, int64_t pitch);
};

struct Loops {
  // From floats that fill b's units.
  void (*round)(const Matrix& b, const float* a, RoundedUnit* to);
  FormatLoops (*of)(const BlockFormat& format);
};

// For Routines::targets. The entries are null on a target without vectors.
const Loops& LoopsFor(int64_t targets);

}  // namespace strida::internal::cpu::quantized

#endif  // STRIDA_DEVICE_CPU_QUANTIZED_LOOPS_H_
