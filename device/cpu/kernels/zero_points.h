#ifndef STRIDA_DEVICE_CPU_KERNELS_ZERO_POINTS_H_
#define STRIDA_DEVICE_CPU_KERNELS_ZERO_POINTS_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/simd/routines.h"

namespace strida::internal::cpu {

// Takes the zero points out of a block of a product of bytes afterwards, since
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
  // The largest block, and the most of k that a pass takes.
  struct Limits {
    int64_t rows, columns, depth;
  };

  ZeroPoints(const Options& options, const Limits& limits,
             const GemmRoutines& bytes, const Routines& routines);

  int64_t scratch_bytes() const { return scratch_bytes_; }

  // One pass over the strip that starts at `row` of its block, by `multiply`.
  void Multiply(GemmBlock strip, int64_t row, std::byte* scratch,
                absl::FunctionRef<void(const GemmBlock&)> multiply) const;
  // Follows the strip's last pass. `zeros` are those of the block's corner, and
  // `k` is that of all passes.
  void Subtract(const GemmBlock& strip, int64_t row, const Address* zeros,
                int64_t k, std::byte* scratch) const;

 private:
  const Options options_;
  const GemmRoutines& bytes_;
  const GemmRoutines& words_;
  // Scratch starts with [sum(b), zb] as two rows, and has [-za, -sum(a - za)]
  // as two columns: their product is what a strip lacks.
  const int64_t pitch_;
  int64_t factors_ = 0;
  int64_t ones_ = 0;
  int64_t scratch_bytes_ = 0;
};

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_KERNELS_ZERO_POINTS_H_
