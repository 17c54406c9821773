#include "strida/device/cpu/byte_convolution/patch_stager.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "absl/types/span.h"
#include "strida/device/cpu/byte_convolution/byte_loops.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/memory.h"

namespace strida::internal::cpu {
namespace {

// What is staged is read again while it is in L1.
constexpr int64_t kStagedBytes = 16 << 10;

}  // namespace

PatchStager::PatchStager(const SpatialAxes& axes, int64_t height, int64_t width,
                         int64_t unit, int64_t most, const ByteLoops& loops)
    : axes_(axes), loops_(loops), width_(width) {
  const auto& [z, y, x] = axes;
  // Rows of the window that are a period apart read lines of one phase of the
  // stride, the later one `shift` outputs on.
  const int64_t period = y.stride / std::gcd(y.stride, y.dilation);
  const int64_t shift = period * y.dilation / y.stride;
  std::vector<int64_t> first_lines(y.window);
  for (int64_t phase = 0; phase < std::min(period, y.window); ++phase) {
    for (int64_t row = phase; row < y.window; row += period) {
      const int64_t shared =
          row == phase ? 0 : std::max<int64_t>(height - shift, 0);
      first_lines[row] = std::ssize(lines_) - shared;
      for (int64_t i = shared; i < height; ++i) {
        lines_.push_back(row * y.dilation + i * y.stride);
      }
    }
  }
  // An odd number of cache lines spreads the channels over the cache's sets.
  channel_pitch_ =
      (CeilDiv(x.window * num_lines() * width + kSlack, kCacheLine) | 1) *
      kCacheLine;
  channels_ = std::min(
      most, std::max<int64_t>(kStagedBytes / channel_pitch_ / unit, 1) * unit);
  rows_.reserve(channels_ * axes.taps());
  for (int64_t channel = 0; channel < channels_; ++channel) {
    for (int64_t slice = 0; slice < z.window; ++slice) {
      for (const int64_t first : first_lines) {
        const int64_t line = slice * std::ssize(lines_) + first;
        for (int64_t column = 0; column < x.window; ++column) {
          rows_.push_back(channel * channel_pitch_ +
                          (column * num_lines() + line) * width);
        }
      }
    }
  }
}

int64_t PatchStager::scratch_bytes() const {
  return channels_ * channel_pitch_ + num_lines() * int64_t{sizeof(int64_t)};
}

Patches PatchStager::Stage(const InputBytes& input, const PixelTile& tile,
                           int64_t first, int64_t count,
                           std::byte* scratch) const {
  const auto& [z, y, x] = axes_;
  auto* const staged = reinterpret_cast<uint8_t*>(scratch);
  const absl::Span<int64_t> sources(
      reinterpret_cast<int64_t*>(scratch + channels_ * channel_pitch_),
      num_lines());
  int64_t* source = sources.data();
  for (int64_t i = 0; i < z.window; ++i) {
    const int64_t slice = tile.z * z.stride - z.padding + i * z.dilation;
    const int64_t top = tile.y * y.stride - y.padding;
    for (const int64_t line : lines_) {
      const bool is_inside = slice >= 0 && slice < z.input && top + line >= 0 &&
                             top + line < y.input;
      *source++ = is_inside ? (slice * y.input + top + line) * x.input
                            : LineCopy::kPadding;
    }
  }
  const int64_t volume = z.input * y.input * x.input;
  for (int64_t column = 0; column < x.window; ++column) {
    const int64_t left = tile.x * x.stride - x.padding + column * x.dilation;
    loops_.copy_lines(
        {.input = input.all,
         .start = first * volume + left,
         .lines = sources,
         .stride = x.stride,
         .begin = left < 0 ? CeilDiv(-left, x.stride) : 0,
         .end = left < x.input ? CeilDiv(x.input - left, x.stride) : 0,
         .width = width_,
         .channels = count,
         .channel_pitch = volume,
         .flip = input.flip,
         .zero = input.zero,
         .to = staged + column * num_lines() * width_,
         .to_channel_pitch = channel_pitch_});
  }
  return {staged, absl::MakeSpan(rows_).first(count * axes_.taps()),
          tile.pixels()};
}

}  // namespace strida::internal::cpu
