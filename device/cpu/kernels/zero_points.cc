#include "strida/device/cpu/kernels/zero_points.h"

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "absl/functional/function_ref.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/memory.h"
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

ZeroPoints::ZeroPoints(const Options& options, const Limits& limits,
                       const GemmRoutines& bytes, const Routines& routines)
    : options_(options),
      bytes_(bytes),
      words_(routines.gemm[DType::kI32]),
      pitch_(RoundUp(limits.columns, words_.panel_width)) {
  ScratchLayout layout;
  layout.Add(2 * pitch_ * kWord);
  factors_ = layout.Add(2 * limits.rows * kWord);
  ones_ = layout.Add(RoundUp(limits.depth, kWord));
  scratch_bytes_ = layout.size();
}

void ZeroPoints::Multiply(
    GemmBlock strip, int64_t row, std::byte* scratch,
    absl::FunctionRef<void(const GemmBlock&)> multiply) const {
  if (options_.b_stride) {
    bytes_.dot({.m = strip.m,
                .n = 1,
                .k = strip.k,
                .a = strip.a,
                .a_pitch = strip.a_pitch,
                .b = WriteOnes(scratch + ones_, strip.k),
                .c = scratch + factors_ + (2 * row + 1) * kWord,
                .c_pitch = 2,
                .accumulate = strip.accumulate});
  }
  if (options_.joins_ones) {
    WriteOnes(At(AddressOf(strip.a) + strip.m * strip.a_pitch), strip.k);
    ++strip.m;
  }
  multiply(strip);
  if (options_.joins_ones || !options_.sums_columns() || row != 0) return;
  strip.m = 1;
  strip.a = WriteOnes(scratch + ones_, strip.k);
  strip.c = scratch;
  strip.upcoming = {};
  multiply(strip);
}

void ZeroPoints::Subtract(const GemmBlock& strip, int64_t row,
                          const Address* zeros, int64_t k,
                          std::byte* scratch) const {
  auto* columns = reinterpret_cast<uint32_t*>(scratch);
  auto* factors = reinterpret_cast<uint32_t*>(scratch + factors_) + 2 * row;
  const auto& [a_stride, b_stride, a_shift, joins_ones] = options_;
  for (int64_t i = 0; i < strip.m; ++i) {
    uint32_t zero = a_shift;
    if (a_stride) zero += At<uint32_t>(zeros[0])[(row + i) * *a_stride];
    factors[2 * i] = -zero;
    if (!b_stride) continue;
    factors[2 * i + 1] = static_cast<uint32_t>(k) * zero - factors[2 * i + 1];
  }
  if (joins_ones) {
    std::memcpy(columns,
                static_cast<uint32_t*>(strip.c) + strip.m * strip.c_pitch,
                strip.n * kWord);
  }
  if (b_stride && row == 0) {
    const uint32_t* from = At<uint32_t>(zeros[a_stride ? 1 : 0]);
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
