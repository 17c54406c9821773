#ifndef STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_PATCH_STAGER_H_
#define STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_PATCH_STAGER_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "strida/device/cpu/byte_convolution/byte_loops.h"
#include "strida/device/cpu/kernels/spatial_axis.h"

namespace strida::internal::cpu {

struct SpatialAxes {
  int64_t taps() const { return z.window * y.window * x.window; }

  SpatialAxis z, y, x;
};

// Outputs that are neighbours in memory: whole lines of one slice, or a part of
// one line.
struct PixelTile {
  int64_t pixels() const { return height * width; }

  int64_t z, y, x;
  int64_t height, width;
};

struct InputBytes {
  absl::Span<const uint8_t> all;
  uint8_t flip;
  uint8_t zero;  // Already flipped.
};

// Copies what a tile reads of a few channels, so that each tap of the window is
// one dense run over the tile's pixels. There is a strided and padded copy for
// each column of the window, whose rows share the lines that they can.
class PatchStager {
 public:
  // For tiles of up to `height` by `width`. It takes a multiple of `unit`
  // channels at a time, or else `most`.
  PatchStager(const SpatialAxes& axes, int64_t height, int64_t width,
              int64_t unit, int64_t most, const ByteLoops& loops);

  int64_t channels() const { return channels_; }
  int64_t scratch_bytes() const;

  // Stages `count` channels from `first`, which counts through all images.
  // Their rows are in the order of a filter's weights.
  Patches Stage(const InputBytes& input, const PixelTile& tile, int64_t first,
                int64_t count, std::byte* scratch) const;

 private:
  int64_t num_lines() const { return axes_.z.window * std::ssize(lines_); }

  const SpatialAxes axes_;
  const ByteLoops& loops_;
  const int64_t width_;
  // Which lines of a padded slice are staged, from the tile's first.
  std::vector<int64_t> lines_;
  int64_t channel_pitch_ = 0;
  int64_t channels_ = 0;
  std::vector<int64_t> rows_;
};

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_PATCH_STAGER_H_
