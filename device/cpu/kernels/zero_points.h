#ifndef STRIDA_DEVICE_CPU_KERNELS_ZERO_POINTS_H_
#define STRIDA_DEVICE_CPU_KERNELS_ZERO_POINTS_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/simd/narrow_gemm.h"
#include "strida/device/cpu/simd/routines.h"

namespace strida::internal::cpu {

// Multiplies a block of bytes, and takes their zero points out of the sums:
//
//   sum((a - za) * (b - zb)) = sum(a * b) - za * sum(b) - zb * sum(a - za).
//
// The sums of a's rows and of b's columns are products by a row of ones.
class ZeroPoints {
 public:
  struct Options {
    // Of the zero points that there are, along m and along n.
    std::optional<int64_t> a_stride = {};
    std::optional<int64_t> b_stride = {};
    int32_t a_shift = 0;  // What was added to `a`, to make it the other kind.
    // Whether the ones are multiplied as one more row of a block's only strip,
    // whose `a` and `c` have room for it, so that `b` is read only once.
    bool joins_ones = false;

    bool sums_columns() const { return a_stride || a_shift != 0; }
  };
  struct Blocks {
    int64_t rows, columns;  // Of the largest.
    int64_t k, depth_step;
    bool uses_dot;
  };

  ZeroPoints(const Options& options, const Blocks& blocks,
             const NarrowGemm& bytes, const Routines& routines);

  int64_t scratch_bytes() const { return scratch_bytes_; }

  // The pass from `depth` over the strip that starts at `row` of its block,
  // whose corner has the `zeros`. A block's strips and passes come in order.
  void Multiply(const GemmBlock& strip, int64_t row, int64_t depth,
                const Address* zeros, std::byte* scratch) const;

 private:
  uint32_t ZeroOfRow(const Address* zeros, int64_t row) const;
  void SumColumns(GemmBlock strip, std::byte* scratch) const;
  void SumRows(const GemmBlock& strip, int64_t row, std::byte* scratch) const;
  void Subtract(const GemmBlock& strip, int64_t row, const Address* zeros,
                std::byte* scratch) const;

  const Options options_;
  const int64_t k_;
  const NarrowGemm& bytes_;
  void (*const multiply_)(const GemmBlock& block);
  const GemmRoutines& words_;
  // Whether every row lacks the same, and its sums can start from that.
  const bool starts_corrected_;
  // Scratch starts with [sum(b), zb] as two rows, and has [-za, -sum(a - za)]
  // as two columns: their product is what a strip lacks.
  const int64_t pitch_;
  int64_t factors_ = 0;
  int64_t ones_ = 0;
  int64_t scratch_bytes_ = 0;
};

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_KERNELS_ZERO_POINTS_H_
