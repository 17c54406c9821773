#include "strida/device/cpu/kernels/winograd_guard.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>

#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/packer.h"
#include "strida/device/cpu/simd/routines.h"

namespace strida::internal::cpu {
namespace {

constexpr int64_t kTaps = 9;
constexpr int64_t kMaxRows = 4 * WinogradGuard::kMaxQuads + kGemmTileRows;
// How far a quad's terms may outweigh the products of a doubted output. On
// ordinary data they are the smaller.
constexpr float kMaxGrowth = 128;
// With more doubted filters in a panel, summing is quicker than checking.
constexpr int kMaxDoubts = 6;
// How far a pixel may outweigh another in its quad.
constexpr float kMaxContrast = 256;

bool IsUneven(const float* peaks, int64_t pitch, int64_t lines, int64_t count) {
  // Magnitudes order as their bits do, and one less than zero comes last.
  uint32_t most = 0;
  uint32_t below_least = std::numeric_limits<uint32_t>::max();
  for (int64_t line = 0; line < lines; ++line) {
    for (int64_t i = 0; i < count; ++i) {
      const auto bits = std::bit_cast<uint32_t>(peaks[line * pitch + i]);
      most = std::max(most, bits);
      below_least = std::min(below_least, bits - 1);
    }
  }
  return std::bit_cast<float>(most) >
         kMaxContrast * std::bit_cast<float>(below_least + 1);
}

// A bit for each quad that reads pixels of very different sizes, zeros apart.
// The terms do not show a huge pixel whose channels cancel each other.
uint64_t UnevenQuads(const WinogradGuard::Sums& sums) {
  const int64_t down = CeilDiv(sums.height, 2);
  const int64_t across = CeilDiv(sums.width, 2);
  const int64_t pitch = 2 * across + 2;
  if (!IsUneven(sums.peaks, 0, 1, (2 * down + 2) * pitch)) return 0;
  uint64_t quads = 0;
  for (int64_t quad = 0; quad < down * across; ++quad) {
    const int64_t corner = 2 * (quad / across * pitch + quad % across);
    quads |= uint64_t{IsUneven(sums.peaks + corner, pitch, 4, 4)} << quad;
  }
  return quads;
}

}  // namespace

WinogradGuard::WinogradGuard(const Packer& packer, int64_t channels,
                             int64_t pixel_pitch, int64_t line_pitch)
    : packer_(packer),
      pixel_pitch_(pixel_pitch),
      line_pitch_(line_pitch),
      depth_step_(Packer::DepthStep(kTaps * channels,
                                    Packer::PackedDepth(kTaps * channels))) {
  for (int64_t p = 0; p < kTaps * channels; ++p) {
    depths_.push_back(static_cast<int32_t>(p / kTaps + p / 3 % 3 * line_pitch +
                                           p % 3 * pixel_pitch));
  }
}

int64_t WinogradGuard::scratch_elements() const {
  return (depth_step_ + kMaxRows) * packer_.gemm().panel_width;
}

template <typename Visit>
void WinogradGuard::ForEachOutput(const Sums& sums, int64_t quad,
                                  Visit visit) const {
  const int64_t across = CeilDiv(sums.width, 2);
  const int64_t top = quad / across * 2;
  const int64_t left = quad % across * 2;
  for (int64_t y = top; y < std::min(top + 2, sums.height); ++y) {
    for (int64_t x = left; x < std::min(left + 2, sums.width); ++x) {
      visit(y * line_pitch_ + x * pixel_pitch_,
            sums.values + (y * sums.width + x) * sums.pitch);
    }
  }
}

void WinogradGuard::Repair(const Sums& sums, std::byte* scratch) const {
  const int64_t quads = CeilDiv(sums.height, 2) * CeilDiv(sums.width, 2);
  const int64_t width = packer_.gemm().panel_width;
  const uint64_t uneven = UnevenQuads(sums);
  for (int64_t first = 0; first < sums.filters; first += width) {
    const int64_t filters = std::min(width, sums.filters - first);
    const uint64_t* const words = sums.doubts + first / 64;
    const uint64_t panel = ~uint64_t{0} >> (64 - filters);
    const auto doubts = [&](int64_t quad) {
      return words[quad * kWinogradDoubtWords] >> (first % 64) & panel;
    };
    // Gathered first, since a branch for each quad could not be foreseen.
    uint64_t doubted = 0;
    for (int64_t quad = 0; quad < quads; ++quad) {
      doubted |= uint64_t{doubts(quad) != 0} << quad;
    }
    uint64_t failed = uneven;
    for (doubted &= ~uneven; doubted != 0; doubted &= doubted - 1) {
      const int quad = std::countr_zero(doubted);
      failed |= uint64_t{!IsSound(sums, quad, first, doubts(quad))} << quad;
    }
    if (failed != 0) SumPlainly(sums, failed, first, filters, scratch);
  }
}

// An output that is small beside its terms is usually so by chance, as the
// plain sum would be, and then the first few of its products show as much.
bool WinogradGuard::IsSound(const Sums& sums, int64_t quad,
                            int64_t first_filter, uint64_t doubts) const {
  for (int checked = 0; doubts != 0; doubts &= doubts - 1) {
    const int64_t filter = first_filter + std::countr_zero(doubts);
    const float magnitude = sums.magnitudes[quad * sums.pitch + filter];
    const bool is_bounded = magnitude <= kWinogradMaxTerms;  // Nor NaN.
    if (!is_bounded || ++checked > kMaxDoubts) return false;
    int64_t windows[4];
    int64_t small = 0;
    ForEachOutput(sums, quad, [&](int64_t window, const float* values) {
      windows[small] = window;
      small += magnitude > kWinogradMaxCancellation * std::abs(values[filter]);
    });
    const float* const weights =
        At<float>(sums.weights.data) + filter * sums.weights.column_stride;
    for (int64_t i = 0; i < small; ++i) {
      if (!ProductsReach(magnitude / kMaxGrowth, sums.pixels + windows[i],
                         weights)) {
        return false;
      }
    }
  }
  return true;
}

// Whether the magnitudes of the plain sum's products add up to `least`.
bool WinogradGuard::ProductsReach(float least, const float* window,
                                  const float* weights) const {
  float sum = 0;
  for (int64_t first = 0; first < std::ssize(depths_); first += kTaps) {
    for (int64_t p = first; p < first + kTaps; ++p) {
      sum += std::abs(window[depths_[p]] * weights[p]);
    }
    if (sum >= least) return true;
  }
  return false;
}

void WinogradGuard::SumPlainly(const Sums& sums, uint64_t quads,
                               int64_t first_filter, int64_t filters,
                               std::byte* scratch) const {
  int32_t windows[kMaxRows] = {};
  float* rows[kMaxRows];
  int64_t count = 0;
  for (; quads != 0; quads &= quads - 1) {
    ForEachOutput(sums, std::countr_zero(quads),
                  [&](int64_t window, float* values) {
                    windows[count] = static_cast<int32_t>(window);
                    rows[count++] = values + first_filter;
                  });
  }
  const int64_t width = packer_.gemm().panel_width;
  float* const plain = reinterpret_cast<float*>(scratch) + depth_step_ * width;
  for (int64_t depth = 0; depth < std::ssize(depths_); depth += depth_step_) {
    const int64_t k = std::min(depth_step_, std::ssize(depths_) - depth);
    Packer::Matrix part = sums.weights;
    part.data += (depth + first_filter * part.column_stride) * packer_.size();
    packer_.Pack(part, k, filters, scratch);
    packer_.gemm().multiply_scattered({.m = count,
                                       .n = width,
                                       .k = k,
                                       .a = sums.pixels,
                                       .b = scratch,
                                       .c = plain,
                                       .c_pitch = width,
                                       .accumulate = depth != 0},
                                      {windows, depths_.data() + depth});
  }
  for (int64_t i = 0; i < count; ++i) {
    std::copy_n(plain + i * width, filters, rows[i]);
  }
}

}  // namespace strida::internal::cpu
