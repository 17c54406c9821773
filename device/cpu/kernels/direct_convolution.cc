// A tile of the input is padded once, and the product reads each pixel's patch
// where it lies in that tile.

#include "strida/device/cpu/kernels/direct_convolution.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "hwy/cache_control.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/packed_matrix.h"
#include "strida/device/cpu/kernels/packer.h"
#include "strida/device/cpu/kernels/tiled_convolution.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

using backend::ConvolutionKernel;

constexpr int64_t kMaxPaddedBytes = 4 << 20;
// With shorter patches the transposition costs more than copying them.
constexpr int64_t kMinDepth = 64;
// With fewer pixels, packing the weights in each run does not pay.
constexpr int64_t kMinPixelsToPack = 512;
// With more, it takes under 3% of the time.
constexpr int64_t kMaxPixelsToShare = 1536;

class DirectConvolution final : public TiledConvolution {
 public:
  DirectConvolution(const ConvolutionKernel& kernel, Context& context)
      : DirectConvolution(kernel, Axis(kernel, 0, kTilePixels), context) {}

  // Whether this is the faster method. Packs constant weights ahead where that
  // is worth their memory.
  bool Suits(const ConvolutionKernel& kernel) {
    const int64_t taps = y().window * x().window;
    const double plane = static_cast<double>(y().Reach(y().tile)) *
                         static_cast<double>(line_pitch_);
    // A stride of 2 leaves three quarters of a tile unread by a single tap.
    const int64_t most_staged =
        std::max<int64_t>(taps, 4) * y().tile * x().tile;
    if (k_ < kMinDepth || !FillsPanels(kernel) ||
        plane > static_cast<double>(most_staged) ||
        plane * static_cast<double>(in_channels() * packer().size()) >
            kMaxPaddedBytes) {
      return false;
    }
    // The plain product has its vectors along an image's pixels, and copies
    // these patches in long runs.
    const int64_t image = y().output * x().output;
    const bool is_plain_fast =
        image >= packer().gemm().panel_width &&
        (taps == 1 || (y().output == 1 && x().stride == 1));
    const int64_t pixels = kernel.batch * image;
    if (!is_plain_fast && pixels < kMaxPixelsToShare && ShareWeights(kernel))
      return true;
    return taps > 1 && pixels >= kMinPixelsToPack;
  }

  absl::Status Plan(const ConvolutionKernel& kernel) {
    STRIDA_RETURN_IF_ERROR(PlanTiles(kernel));
    plane_pitch_ = packer().Pitch(y().Reach(y().tile) * line_pitch_);
    for (int64_t p = 0; p < k_; ++p) {
      const int64_t line = p / x().window;
      depths_.push_back(
          static_cast<int32_t>(line / y().window * plane_pitch_ +
                               line % y().window * y().dilation * line_pitch_ +
                               p % x().window * x().dilation));
    }
    padded_ = AddScratch(in_channels() * plane_pitch_);
    return absl::OkStatus();
  }

 private:
  DirectConvolution(const ConvolutionKernel& kernel, const Axis& along,
                    Context& context)
      : TiledConvolution(kernel, Axis(kernel, 1, kTilePixels / along.tile),
                         along, context),
        k_(kernel.in_channels * y().window * x().window),
        depth_step_(Packer::DepthStep(k_, Packer::PackedDepth(k_))),
        line_pitch_(x().Reach(x().tile)),
        layout_(packer(), k_, kernel.groups * kernel.out_channels,
                depth_step_) {}

  const PackedMatrix& layout() const override { return layout_; }

  // Copies what the tile reads of each input plane, with its padding.
  void Stage(const Tile& tile) const override {
    const int64_t size = packer().size();
    std::byte* padded = tile.scratch + padded_;
    if (tile.rows != y().Reach(tile.height) ||
        tile.columns != x().Reach(tile.width)) {
      std::memset(padded, 0, in_channels() * plane_pitch_ * size);
    }
    if (tile.rows <= 0 || tile.columns <= 0) return;
    padded += (tile.above * line_pitch_ + tile.before) * size;
    const int64_t plane_bytes = y().input * x().input * size;
    for (int64_t channel = 0; channel < in_channels(); ++channel) {
      const Address first = tile.input + channel * plane_bytes;
      // Too short a run of each plane is read for the processor to foresee it.
      for (int64_t row = 0; row < tile.rows; ++row) {
        const Address ahead = first + 2 * plane_bytes + row * x().input * size;
        for (int64_t i = 0; i < tile.columns * size; i += kCacheLine) {
          hwy::Prefetch(At(ahead + i));
        }
      }
      packer().copy()({padded + channel * plane_pitch_ * size, line_pitch_, 1},
                      {At(first), x().input, 1}, tile.rows, tile.columns);
    }
  }

  void Sum(const Tile& tile, const Block& block) const override {
    int32_t patches[kTilePixels + kGemmTileRows] = {};
    int64_t pixels = 0;
    for (int64_t row = 0; row < tile.height; ++row) {
      for (int64_t column = 0; column < tile.width; ++column) {
        patches[pixels++] = static_cast<int32_t>(
            row * y().stride * line_pitch_ + column * x().stride);
      }
    }
    for (int64_t depth = 0; depth < k_; depth += depth_step_) {
      const int64_t k = std::min(depth_step_, k_ - depth);
      packer().gemm().multiply_scattered(
          {.m = pixels,
           .n = block.count,
           .k = k,
           .a = tile.scratch + padded_,
           .b = block.weights + layout_.Offset(depth, block.first),
           .b_panel_stride = k * packer().gemm().panel_width,
           .c = block.sums,
           .c_pitch = sums_pitch(),
           .accumulate = depth != 0,
           .upcoming = layout_.Upcoming(block.weights, depth, block.first,
                                        block.count)},
          {patches, depths_.data() + depth});
    }
  }

  const int64_t k_;
  const int64_t depth_step_;
  const int64_t line_pitch_;  // Of the padded tile.
  const PackedMatrix layout_;
  std::vector<int32_t> depths_;  // Of a patch's elements, in the padded tile.
  int64_t plane_pitch_ = 0;
  int64_t padded_ = 0;  // An offset in scratch.
};

}  // namespace

KernelOr TryDirectConvolution(const ConvolutionKernel& kernel,
                              Context& context) {
  if (IsNarrowFloat(kernel.dtype) || kernel.window.size() > 2) return nullptr;
  auto convolution = std::make_unique<DirectConvolution>(kernel, context);
  if (!convolution->Suits(kernel)) return nullptr;
  STRIDA_RETURN_IF_ERROR(convolution->Plan(kernel));
  return convolution;
}

}  // namespace strida::internal::cpu
