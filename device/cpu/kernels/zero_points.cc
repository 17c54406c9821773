#include "strida/device/cpu/kernels/zero_points.h"

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/device/cpu/simd/narrow_gemm.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal::cpu {
namespace {

constexpr int64_t kWord = sizeof(uint32_t);

// Padded to whole runs.
std::byte* WriteOnes(std::byte* row, int64_t count) {
  std::memset(row, 1, count);
  std::memset(row + count, 0, RoundUp(count, kWord) - count);
  return row;
}

}  // namespace

ZeroPoints::ZeroPoints(const Options& options, const Blocks& blocks,
                       const NarrowGemm& bytes, const Routines& routines)
    : options_(options),
      k_(blocks.k),
      bytes_(bytes),
      multiply_(blocks.uses_dot ? bytes.gemm.dot : bytes.gemm.multiply),
      words_(routines.gemm[DType::kI32]),
      starts_corrected_(options.a_stride.value_or(0) == 0 &&
                        !options.b_stride && !options.joins_ones &&
                        !blocks.uses_dot && blocks.depth_step == blocks.k),
      pitch_(RoundUp(blocks.columns, words_.panel_width)) {
  ScratchLayout layout;
  layout.Add(2 * pitch_ * kWord);
  factors_ = layout.Add(2 * blocks.rows * kWord);
  ones_ = layout.Add(RoundUp(blocks.depth_step, kWord));
  scratch_bytes_ = layout.size();
}

uint32_t ZeroPoints::ZeroOfRow(const Address* zeros, int64_t row) const {
  const auto& stride = options_.a_stride;
  return options_.a_shift +
         (stride ? At<uint32_t>(zeros[0])[row * *stride] : 0);
}

void ZeroPoints::SumColumns(GemmBlock strip, std::byte* scratch) const {
  strip.m = 1;
  strip.a = WriteOnes(scratch + ones_, strip.k);
  strip.c = scratch;
  strip.upcoming = {};
  multiply_(strip);
}

void ZeroPoints::SumRows(const GemmBlock& strip, int64_t row,
                         std::byte* scratch) const {
  bytes_.gemm.dot({.m = strip.m,
                   .n = 1,
                   .k = strip.k,
                   .a = strip.a,
                   .a_pitch = strip.a_pitch,
                   .b = WriteOnes(scratch + ones_, strip.k),
                   .c = scratch + factors_ + (2 * row + 1) * kWord,
                   .c_pitch = 2,
                   .accumulate = strip.accumulate});
}

void ZeroPoints::Multiply(const GemmBlock& strip, int64_t row, int64_t depth,
                          const Address* zeros, std::byte* scratch) const {
  if (starts_corrected_) {
    if (row == 0) {
      SumColumns(strip, scratch);
      const uint32_t factor = -ZeroOfRow(zeros, 0);
      auto* columns = reinterpret_cast<uint32_t*>(scratch);
      for (int64_t j = 0, n = strip.n; j < n; ++j) columns[j] *= factor;
    }
    return bytes_.multiply_from(strip, scratch);
  }
  if (options_.b_stride) SumRows(strip, row, scratch);
  if (options_.joins_ones) {
    WriteOnes(At(AddressOf(strip.a) + strip.m * strip.a_pitch), strip.k);
    GemmBlock taller = strip;
    ++taller.m;
    multiply_(taller);
  } else {
    multiply_(strip);
    if (options_.sums_columns() && row == 0) SumColumns(strip, scratch);
  }
  if (depth + strip.k == k_) Subtract(strip, row, zeros, scratch);
}

void ZeroPoints::Subtract(const GemmBlock& strip, int64_t row,
                          const Address* zeros, std::byte* scratch) const {
  auto* columns = reinterpret_cast<uint32_t*>(scratch);
  auto* factors = reinterpret_cast<uint32_t*>(scratch + factors_) + 2 * row;
  const auto& b_stride = options_.b_stride;
  for (int64_t i = 0; i < strip.m; ++i) {
    const uint32_t zero = ZeroOfRow(zeros, row + i);
    factors[2 * i] = -zero;
    if (!b_stride) continue;
    factors[2 * i + 1] = static_cast<uint32_t>(k_) * zero - factors[2 * i + 1];
  }
  if (options_.joins_ones) {
    std::memcpy(columns,
                static_cast<uint32_t*>(strip.c) + strip.m * strip.c_pitch,
                strip.n * kWord);
  }
  if (b_stride && row == 0) {
    const uint32_t* from = At<uint32_t>(zeros[options_.a_stride ? 1 : 0]);
    for (int64_t j = 0; j < strip.n; ++j) {
      columns[pitch_ + j] = from[j * *b_stride];
    }
  }
  const int64_t first = options_.sums_columns() ? 0 : 1;
  words_.multiply({.m = strip.m,
                   .n = strip.n,
                   .k = (b_stride ? 2 : 1) - first,
                   .a = factors + first,
                   .a_pitch = 2,
                   .b = columns + first * pitch_,
                   .b_pitch = pitch_,
                   .b_panel_stride = words_.panel_width,
                   .c = strip.c,
                   .c_pitch = strip.c_pitch,
                   .accumulate = true});
}

}  // namespace strida::internal::cpu
