// A tile of the input is copied with its padding, one plane for each phase of
// the stride. Every tap is then a shifted run of one plane, across whole lines.

#include "strida/device/cpu/kernels/depthwise.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/packer.h"
#include "strida/device/cpu/kernels/spatial_axis.h"
#include "strida/device/cpu/kernels/tile_program.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

using backend::ConvolutionKernel;

constexpr int64_t kTileElements = 4096;
constexpr int64_t kMaxTileColumns = 1024;

struct Axis : SpatialAxis {
  using SpatialAxis::SpatialAxis;

  // How much longer than the output a plane is.
  int64_t halo() const { return (window - 1) * dilation / stride; }

  // Of `count` places of a plane, the range that is not padding, and where in
  // the input it starts.
  struct Inside {
    int64_t begin, end, source;
  };
  Inside Clip(int64_t first_output, int64_t phase, int64_t count) const {
    const int64_t start = first_output * stride + phase - padding;
    const int64_t begin = start < 0 ? CeilDiv(-start, stride) : 0;
    const int64_t end = start < input ? CeilDiv(input - start, stride) : 0;
    return {begin, std::min(end, count), start + begin * stride};
  }
};

class Depthwise final : public CpuKernel {
 public:
  Depthwise(const ConvolutionKernel& kernel, Context& context)
      : context_(context),
        packer_(kernel.dtype, context.routines()),
        down_(kernel, 1),
        across_(kernel, 0),
        columns_(std::min(across_.output, kMaxTileColumns)),
        pitch_(columns_ + across_.halo()),
        rows_(std::min(down_.output,
                       std::max(kTileElements / pitch_, 4 * down_.halo() + 1))),
        plane_((rows_ + down_.halo()) * pitch_),
        // The last run goes on past its last line, and to a whole granule.
        elements_(down_.stride * across_.stride * plane_ + pitch_ + kGranule) {
    for (int64_t y = 0; y < down_.window; ++y) {
      for (int64_t x = 0; x < across_.window; ++x) {
        const int64_t down = y * down_.dilation;
        const int64_t across = x * across_.dilation;
        const int64_t phase =
            down % down_.stride * across_.stride + across % across_.stride;
        taps_.push_back(phase * plane_ + down / down_.stride * pitch_ +
                        across / across_.stride);
      }
    }
  }

  absl::Status Plan(const ConvolutionKernel& kernel) {
    const int64_t multiplier = kernel.out_channels;
    const Dims shape = {kernel.batch, kernel.groups, multiplier, down_.output,
                        across_.output};
    const backend::Program& program = kernel.epilogue.program;
    std::vector<Stream> streams = StreamsOf(program, kernel.epilogue.inputs);
    for (Stream& stream : streams) {
      const Dims old = stream.strides;
      stream.strides = {old[0], old[1] * multiplier, old[1],
                        old.size() == 4 ? old[2] : 0, old.back()};
    }
    streams.push_back({ComputeDType(kernel.dtype), {0, 0, 0, pitch_, 1}});
    streams.push_back({program.instructions[program.results[0]].dtype,
                       Layout::Contiguous(shape).strides});
    STRIDA_ASSIGN_OR_RETURN(
        epilogue_,
        TileProgram::Compile(program, streams, {3, 4, rows_, columns_},
                             context_.routines()));

    const int64_t image = down_.input * across_.input;
    const int64_t taps = std::ssize(taps_);
    streams.erase(streams.end() - 2);
    streams.insert(streams.begin(),
                   {{kernel.dtype, {kernel.groups * image, image}},
                    {kernel.dtype, {0, multiplier * taps, taps}}});
    for (int axis = 0; axis < 3; ++axis)
      grid_.AddAxis(streams, axis, shape[axis]);
    grid_.AddAxis(streams, kRowAxis, down_.output, rows_);
    grid_.AddAxis(streams, kColumnAxis, across_.output, columns_);

    ScratchLayout layout;
    layout.Add(epilogue_->scratch_bytes());
    planes_scratch_ = layout.Add(packer_.ScratchBytes(elements_));
    weights_scratch_ = layout.Add(packer_.ScratchBytes(packer_.Pitch(taps)));
    sums_scratch_ = layout.Add(packer_.ScratchBytes(rows_ * pitch_));
    job_ = {grid_.size(),
            static_cast<double>(Shape(shape).num_elements()) *
                (0.5 + 0.03 * static_cast<double>(taps)),
            layout.size()};
    return absl::OkStatus();
  }

  absl::Status Run(Bindings operands, Scalars scalars) const override {
    const Addresses origin = AddressesOf(operands);
    return context_.Run(job_, [&](int64_t begin, int64_t end,
                                  std::byte* scratch) {
      TileProgram::Runner epilogue(*epilogue_, scalars, scratch);
      for (Grid::Cursor at(grid_, origin, begin); begin < end;
           ++begin, at.Next()) {
        const Addresses& addresses = at.addresses();
        CopyPlanes(at, scratch + planes_scratch_);
        packer_.Stage({addresses[1], 0, 1}, 1, std::ssize(taps_),
                      scratch + weights_scratch_);
        Sum(at.length(kRowAxis), scratch);
        Addresses tile(addresses.begin() + 2, addresses.end());
        tile.insert(tile.end() - 1, AddressOf(scratch + sums_scratch_));
        epilogue.Run(tile.data(), at.length(kRowAxis), at.length(kColumnAxis));
      }
    });
  }

 private:
  static constexpr int kRowAxis = 3;
  static constexpr int kColumnAxis = 4;

  // One run takes all of the lines, unless it would be mostly their halos.
  void Sum(int64_t rows, std::byte* scratch) const {
    const bool by_line = across_.halo() > RoundUp(columns_, kGranule);
    const int64_t count = RoundUp(by_line ? columns_ : rows * pitch_, kGranule);
    for (int64_t row = 0; row < (by_line ? rows : 1); ++row) {
      const int64_t offset = row * pitch_ * packer_.size();
      packer_.gemm().stencil(scratch + planes_scratch_ + offset, taps_,
                             scratch + weights_scratch_,
                             scratch + sums_scratch_ + offset, count);
    }
  }

  void CopyPlanes(const Grid::Cursor& at, std::byte* scratch) const {
    const int64_t size = packer_.source_size();
    std::byte* plane = packer_.Source(elements_, scratch);
    std::memset(plane, 0, elements_ * size);
    for (int64_t y = 0; y < down_.stride; ++y) {
      const auto lines =
          down_.Clip(at.start(kRowAxis), y, rows_ + down_.halo());
      for (int64_t x = 0; x < across_.stride; ++x, plane += plane_ * size) {
        const auto run = across_.Clip(at.start(kColumnAxis), x, pitch_);
        if (lines.begin >= lines.end || run.begin >= run.end) continue;
        packer_.copy()(
            {plane + (lines.begin * pitch_ + run.begin) * size, pitch_, 1},
            {At(at.addresses()[0] +
                (lines.source * across_.input + run.source) * size),
             down_.stride * across_.input, across_.stride},
            lines.end - lines.begin, run.end - run.begin);
      }
    }
    packer_.Finish(elements_, scratch);
  }

  Context& context_;
  const Packer packer_;
  const Axis down_;
  const Axis across_;
  const int64_t columns_;  // Of a tile of the output.
  const int64_t pitch_;    // Of the planes and of the sums.
  const int64_t rows_;
  const int64_t plane_;
  const int64_t elements_;     // Of all planes.
  std::vector<int64_t> taps_;  // Offsets in the planes.
  std::optional<TileProgram> epilogue_;
  Grid grid_;
  int64_t planes_scratch_ = 0;  // Offsets in scratch.
  int64_t weights_scratch_ = 0;
  int64_t sums_scratch_ = 0;
  Job job_{};
};

}  // namespace

bool IsDepthwise(const ConvolutionKernel& kernel) {
  const auto is_compact = [](const Axis& axis) {
    return axis.stride <= 3 &&
           axis.halo() <= std::min<int64_t>(4 * axis.window, 256);
  };
  return kernel.in_channels == 1 && kernel.out_channels <= 4 &&
         kernel.window.size() <= 2 && is_compact(Axis(kernel, 0)) &&
         is_compact(Axis(kernel, 1));
}

KernelOr PrepareDepthwise(const ConvolutionKernel& kernel, Context& context) {
  auto depthwise = std::make_unique<Depthwise>(kernel, context);
  STRIDA_RETURN_IF_ERROR(depthwise->Plan(kernel));
  return depthwise;
}

}  // namespace strida::internal::cpu
