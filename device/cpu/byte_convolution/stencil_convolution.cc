#include "strida/device/cpu/byte_convolution/stencil_convolution.h"

#include <algorithm>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "strida/device/cpu/byte_convolution/byte_loops.h"
#include "strida/device/cpu/byte_convolution/patch_stager.h"
#include "strida/device/cpu/byte_convolution/tiled_bytes.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

using backend::ConvolutionKernel;

constexpr int64_t kMaxFilters = 3;
constexpr int64_t kTilePixels = 1024;

// A share is as many whole groups as are staged at once.
class StencilConvolution final : public TiledBytes {
 public:
  StencilConvolution(const ConvolutionKernel& kernel, Context& context)
      : TiledBytes(kernel, context),
        depth_(in_channels() * axes().taps()),
        width_(EvenStep(axes().x.output, kTilePixels)),
        height_(EvenStep(axes().y.output, kTilePixels / width_)),
        stager_(axes(), height_, width_, in_channels(),
                groups() * in_channels(), loops()),
        share_groups_(stager_.channels() / in_channels()) {}

  absl::Status Plan(const ConvolutionKernel& kernel) {
    const int64_t filters = share_groups_ * out_channels();
    const int64_t pixels = height_ * width_;
    staged_ = AddScratch(stager_.scratch_bytes());
    sums_ = AddScratch((filters * pixels + kSlack) * int64_t{sizeof(uint32_t)});
    const int64_t outputs = kernel.batch * groups() * out_channels() *
                            Shape(kernel.output_size).num_elements();
    return PlanTiles(kernel,
                     {.height = height_,
                      .width = width_,
                      .shares = CeilDiv(groups(), share_groups_),
                      .finished_filters = filters,
                      .sums_pitch = pixels,
                      .nanoseconds = 0.02 * static_cast<double>(outputs) *
                                     static_cast<double>(depth_)});
  }

 private:
  static int64_t EvenStep(int64_t extent, int64_t most) {
    return CeilDiv(extent, CeilDiv(extent, most));
  }

  void Sum(const Work& work) const override {
    const int64_t first_group = work.share * share_groups_;
    const int64_t count = std::min(share_groups_, groups() - first_group);
    const Patches patches =
        stager_.Stage(work.input, work.tile,
                      (work.image * groups() + first_group) * in_channels(),
                      count * in_channels(), work.scratch + staged_);
    auto* const sums = reinterpret_cast<uint32_t*>(work.scratch + sums_);
    const int64_t first = first_group * out_channels();
    int64_t filter = first;
    for (int64_t group = 0; group < count; ++group) {
      for (int64_t i = 0; i < out_channels(); ++i, ++filter) {
        loops().stencil(
            {patches.data, patches.rows.subspan(group * depth_, depth_),
             patches.pixels},
            {work.weights.data + filter * depth_, work.weights.flip,
             work.weights.Zero(filter), work.input.zero},
            sums + (filter - first) * tiling().sums_pitch);
      }
    }
    Finish(work, first, filter - first, sums);
  }

  const int64_t depth_;
  const int64_t width_;
  const int64_t height_;
  const PatchStager stager_;
  const int64_t share_groups_;
  int64_t staged_ = 0;  // Offsets in scratch.
  int64_t sums_ = 0;
};

}  // namespace

bool SuitsStencils(const ConvolutionKernel& kernel) {
  return kernel.out_channels <= kMaxFilters &&
         kernel.in_channels * Shape(kernel.window).num_elements() <=
             kMaxStencilDepth;
}

KernelOr PrepareStencilConvolution(const ConvolutionKernel& kernel,
                                   Context& context) {
  auto convolution = std::make_unique<StencilConvolution>(kernel, context);
  STRIDA_RETURN_IF_ERROR(convolution->Plan(kernel));
  return convolution;
}

}  // namespace strida::internal::cpu
