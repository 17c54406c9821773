#ifndef STRIDA_DEVICE_CPU_KERNELS_WINOGRAD_GUARD_H_
#define STRIDA_DEVICE_CPU_KERNELS_WINOGRAD_GUARD_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "strida/device/cpu/kernels/packer.h"

namespace strida::internal::cpu {

// Winograd's method adds values that the plain sum keeps apart, and counts on
// them to cancel later. An infinity does not, and a huge value leaves its
// rounding error behind. This finds the quads of outputs where that may have
// happened, and gives them the plain sum, with the bits of the other methods.
// A quad's fate depends on its pixels and on one panel of filters alone.
class WinogradGuard {
 public:
  static constexpr int64_t kMaxQuads = 64;  // In a tile.

  // A tile's sums for some filters, and what they came from.
  struct Sums {
    int64_t height, width;  // In outputs.
    const float* pixels;    // What its whole quads read, with the padding.
    // Each pixel's largest magnitude, in lines of the width that they read.
    const float* peaks;
    Packer::Matrix weights;  // As bound, with a column for each filter.
    int64_t filters;
    float* values;  // A row for each output.
    int64_t pitch;  // Of `values` and `magnitudes`.
    // For each quad, as WinogradOutputs has them.
    const float* magnitudes;
    const uint64_t* doubts;
  };

  // The pitches are those of Sums::pixels.
  WinogradGuard(const Packer& packer, int64_t channels, int64_t pixel_pitch,
                int64_t line_pitch);

  int64_t scratch_elements() const;
  void Repair(const Sums& sums, std::byte* scratch) const;

 private:
  // Calls `visit(offset in Sums::pixels, row of Sums::values)` for its outputs.
  template <typename Visit>
  void ForEachOutput(const Sums& sums, int64_t quad, Visit visit) const;
  // `doubts` has a bit for each filter from `first_filter` on.
  bool IsSound(const Sums& sums, int64_t quad, int64_t first_filter,
               uint64_t doubts) const;
  bool ProductsReach(float least, const float* window,
                     const float* weights) const;
  void SumPlainly(const Sums& sums, uint64_t quads, int64_t first_filter,
                  int64_t filters, std::byte* scratch) const;

  const Packer& packer_;
  const int64_t pixel_pitch_;
  const int64_t line_pitch_;
  std::vector<int32_t> depths_;  // Of a window's elements, in a filter's order.
  int64_t depth_step_;
};

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_KERNELS_WINOGRAD_GUARD_H_
