// Convolution with vectors along the output channels. A tile of the input is
// padded once, and the product reads each pixel's patch where it lies in that
// tile, against packed weights. The epilogue transposes the sums.

#include "strida/device/cpu/kernels/direct_convolution.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "hwy/cache_control.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/packed_matrix.h"
#include "strida/device/cpu/kernels/packer.h"
#include "strida/device/cpu/kernels/spatial_axis.h"
#include "strida/device/cpu/kernels/tile_program.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/device/cpu/runtime/weight_cache.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

using backend::ConvolutionKernel;

constexpr int64_t kTilePixels = 256;
constexpr int64_t kMaxPaddedBytes = 4 << 20;
// Of one pixel's sums. A block of weights then takes about 128 KiB.
constexpr int64_t kBlockBytes = 512;
// With shorter patches the transposition costs more than copying them.
constexpr int64_t kMinDepth = 64;
// With fewer pixels, packing the weights in each run does not pay.
constexpr int64_t kMinPixelsToPack = 512;

int64_t EvenStep(int64_t extent, int64_t most) {
  return CeilDiv(extent, CeilDiv(extent, most));
}

struct Axis : SpatialAxis {
  Axis(const ConvolutionKernel& kernel, size_t from_last, int64_t most)
      : SpatialAxis(kernel, from_last), tile(EvenStep(output, most)) {}

  // How much of the padded input so many outputs read.
  int64_t Reach(int64_t outputs) const {
    return (outputs - 1) * stride + (window - 1) * dilation + 1;
  }

  int64_t tile;
};

class DirectConvolution final : public CpuKernel {
 public:
  DirectConvolution(const ConvolutionKernel& kernel, Context& context)
      : context_(context),
        packer_(kernel.dtype, context.routines()),
        x_(kernel, 0, kTilePixels),
        y_(kernel, 1, kTilePixels / x_.tile),
        in_channels_(kernel.in_channels),
        k_(kernel.in_channels * y_.window * x_.window),
        depth_step_(Packer::DepthStep(k_, Packer::PackedDepth(k_))),
        layout_(packer_, k_, kernel.groups * kernel.out_channels, depth_step_) {
  }

  // Whether this is the faster method. Packs the weights if they are constant.
  bool Suits(const ConvolutionKernel& kernel) {
    const int64_t taps = y_.window * x_.window;
    const int64_t idle =
        packer_.PanelElements(1, kernel.out_channels) - kernel.out_channels;
    const double plane = static_cast<double>(y_.Reach(y_.tile)) *
                         static_cast<double>(x_.Reach(x_.tile));
    if (taps == 1 || k_ < kMinDepth ||
        idle > (kernel.groups == 1 ? kernel.out_channels / 4 : 0) ||
        plane > static_cast<double>(taps * y_.tile * x_.tile) ||
        plane * static_cast<double>(in_channels_ * packer_.size()) >
            kMaxPaddedBytes) {
      return false;
    }
    if (kernel.constant_weights) {
      packed_ = layout_.Share(Weights(*kernel.constant_weights), context_);
    }
    return packed_ != nullptr ||
           kernel.batch * y_.output * x_.output >= kMinPixelsToPack;
  }

  absl::Status Plan(const ConvolutionKernel& kernel) {
    const std::vector<Stream> streams = Streams(kernel);
    PlanJob(kernel, streams);
    STRIDA_RETURN_IF_ERROR(PlanEpilogue(kernel, streams));
    const int64_t width = x_.Reach(x_.tile);
    plane_pitch_ = packer_.Pitch(y_.Reach(y_.tile) * width);
    for (int64_t p = 0; p < k_; ++p) {
      const int64_t line = p / x_.window;
      depths_.push_back(
          static_cast<int32_t>(line / y_.window * plane_pitch_ +
                               line % y_.window * y_.dilation * width +
                               p % x_.window * x_.dilation));
    }
    ScratchLayout layout;
    layout.Add(epilogue_.scratch_bytes());
    padded_ = layout.Add(in_channels_ * plane_pitch_ * packer_.size());
    sums_ = layout.Add((y_.tile * x_.tile + kGemmTileRows) * sums_pitch_ *
                       packer_.size());
    job_.scratch_bytes = layout.size();
    return absl::OkStatus();
  }

  absl::Status Run(Bindings operands, Scalars scalars) const override {
    const int64_t bytes = packed_ == nullptr ? layout_.bytes() : 0;
    const Scratch fresh(bytes, context_.memory());
    if (fresh.data() == nullptr) return OutOfMemory(bytes);
    if (packed_ == nullptr) {
      STRIDA_RETURN_IF_ERROR(
          layout_.Pack(Weights(operands[1]), fresh.data(), context_));
    }
    const std::byte* weights = packed_ ? packed_.get() : fresh.data();
    Addresses origin = AddressesOf(operands);
    origin[1] = 0;
    return context_.Run(
        job_, [&](int64_t begin, int64_t end, std::byte* scratch) {
          TileProgram::Runner epilogue(epilogue_, scalars, scratch);
          for (Grid::Cursor at(grid_, origin, begin);; at.Next()) {
            Pad(at, scratch + padded_);
            RunTile(at, weights, epilogue, scratch);
            if (++begin == end) break;
          }
        });
  }

 private:
  // The axes of the streams, and of the grid.
  enum : uint8_t { kImage, kGroup, kY, kX, kChannel };

  Packer::Matrix Weights(const backend::Binding& binding) const {
    return {AddressOfBinding(binding), 1, k_};
  }

  // The input's planes, the number of the filter, the epilogue's inputs and the
  // output.
  static std::vector<Stream> Streams(const ConvolutionKernel& kernel) {
    const backend::Program& program = kernel.epilogue.program;
    Dims shape = {kernel.batch, kernel.groups * kernel.out_channels};
    shape.insert(shape.end(), kernel.output_size.begin(),
                 kernel.output_size.end());
    std::vector<Stream> streams = StreamsOf(program, kernel.epilogue.inputs);
    streams.push_back({program.instructions[program.results[0]].dtype,
                       Layout::Contiguous(shape).strides});
    for (Stream& stream : streams) {
      const Dims& old = stream.strides;
      stream.strides = Dims{old[0], old[1] * kernel.out_channels,
                            old.size() == 4 ? old[2] : 0, old.back(), old[1]};
    }
    const int64_t group =
        kernel.in_channels * Shape(kernel.input_size).num_elements();
    streams.insert(streams.begin(),
                   {{kernel.dtype, {kernel.groups * group, group}},
                    {DType::kI64,
                     {0, kernel.out_channels, 0, 0, 1},
                     /*is_position=*/true}});
    return streams;
  }

  // Threads share the channels of a tile only to even out their work, since
  // each then pads the tile again.
  void PlanJob(const ConvolutionKernel& kernel,
               const std::vector<Stream>& streams) {
    grid_.AddAxis(streams, kImage, kernel.batch);
    grid_.AddAxis(streams, kGroup, kernel.groups);
    grid_.AddAxis(streams, kY, y_.output, y_.tile);
    grid_.AddAxis(streams, kX, x_.output, x_.tile);
    const int64_t tiles = grid_.size();
    job_.nanoseconds =
        0.0055 * static_cast<double>(layout_.bytes()) *
        static_cast<double>(kernel.batch * y_.output * x_.output);
    const int64_t threads = context_.ThreadsFor(job_.nanoseconds);
    const int64_t width = packer_.gemm().panel_width;
    constexpr int64_t kPaddingInChannels = 4;
    int64_t share = 0;
    int64_t least = std::numeric_limits<int64_t>::max();
    for (int64_t parts = 1; parts <= threads; ++parts) {
      const int64_t channels =
          RoundUp(CeilDiv(kernel.out_channels, parts), width);
      const int64_t time =
          CeilDiv(tiles * CeilDiv(kernel.out_channels, channels), threads) *
          (channels + kPaddingInChannels);
      if (time >= least) continue;
      least = time;
      share = channels;
    }
    grid_.AddAxis(streams, kChannel, kernel.out_channels, share);
    job_.items = grid_.size();
    block_channels_ =
        RoundUp(EvenStep(share, kBlockBytes / packer_.size()), width);
    sums_pitch_ = packer_.Pitch(block_channels_);
  }

  absl::Status PlanEpilogue(const ConvolutionKernel& kernel,
                            const std::vector<Stream>& streams) {
    tail_.assign(streams.begin() + 2, streams.end());
    joins_lines_ = x_.tile == x_.output &&
                   std::ranges::all_of(tail_, [&](const Stream& stream) {
                     return stream.stride(kY) == stream.stride(kX) * x_.output;
                   });
    std::vector<Stream> operands = tail_;
    operands.insert(operands.end() - 1,
                    {kernel.dtype, {0, 0, 0, sums_pitch_, 1}});
    const int64_t pixels = x_.tile * (joins_lines_ ? y_.tile : 1);
    STRIDA_ASSIGN_OR_RETURN(
        epilogue_, TileProgram::Compile(kernel.epilogue.program, operands,
                                        {kChannel, kX, block_channels_, pixels},
                                        context_.routines()));
    return absl::OkStatus();
  }

  // Copies what the tile reads of each input plane, with its padding.
  void Pad(const Grid::Cursor& at, std::byte* padded) const {
    const int64_t size = packer_.size();
    const int64_t top = at.start(kY) * y_.stride - y_.padding;
    const int64_t left = at.start(kX) * x_.stride - x_.padding;
    const int64_t height = y_.Reach(at.length(kY));
    const int64_t width = x_.Reach(at.length(kX));
    const int64_t y = std::max<int64_t>(top, 0);
    const int64_t x = std::max<int64_t>(left, 0);
    const int64_t rows = std::min(top + height, y_.input) - y;
    const int64_t columns = std::min(left + width, x_.input) - x;
    if (rows != height || columns != width) {
      std::memset(padded, 0, in_channels_ * plane_pitch_ * size);
    }
    if (rows <= 0 || columns <= 0) return;
    const int64_t pitch = x_.Reach(x_.tile);
    padded += ((y - top) * pitch + x - left) * size;
    for (int64_t channel = 0; channel < in_channels_; ++channel) {
      const int64_t first = (channel * y_.input + y) * x_.input + x;
      // Too short a run of each plane is read for the processor to foresee it.
      const Address ahead =
          at.addresses()[0] + (first + 2 * y_.input * x_.input) * size;
      for (int64_t row = 0; row < rows; ++row) {
        for (int64_t i = 0; i < columns * size; i += kCacheLine) {
          hwy::Prefetch(At(ahead + row * x_.input * size + i));
        }
      }
      packer_.copy()({padded + channel * plane_pitch_ * size, pitch, 1},
                     {At(at.addresses()[0] + first * size), x_.input, 1}, rows,
                     columns);
    }
  }

  void RunTile(const Grid::Cursor& at, const std::byte* weights,
               TileProgram::Runner& epilogue, std::byte* scratch) const {
    int32_t patches[kTilePixels + kGemmTileRows] = {};
    int64_t pixels = 0;
    for (int64_t y = 0; y < at.length(kY); ++y) {
      for (int64_t x = 0; x < at.length(kX); ++x) {
        patches[pixels++] = static_cast<int32_t>(
            y * y_.stride * x_.Reach(x_.tile) + x * x_.stride);
      }
    }
    const int64_t width = packer_.gemm().panel_width;
    for (int64_t done = 0; done < at.length(kChannel);
         done += block_channels_) {
      const int64_t channels =
          std::min(block_channels_, at.length(kChannel) - done);
      const int64_t filter = at.addresses()[1] + done;
      for (int64_t depth = 0; depth < k_; depth += depth_step_) {
        const int64_t k = std::min(depth_step_, k_ - depth);
        const int64_t n = RoundUp(channels, width);
        packer_.gemm().multiply_scattered(
            {.m = pixels,
             .n = n,
             .k = k,
             .a = scratch + padded_,
             .b = weights + layout_.Offset(depth, filter),
             .b_panel_stride = k * width,
             .c = scratch + sums_,
             .c_pitch = sums_pitch_,
             .accumulate = depth != 0,
             .upcoming = layout_.Upcoming(weights, depth, filter, n)},
            {patches, depths_.data() + depth});
      }
      Finish(at, done, channels, epilogue, scratch + sums_);
    }
  }

  // Runs the epilogue on `channels` of the tile, from its `first` on.
  void Finish(const Grid::Cursor& at, int64_t first, int64_t channels,
              TileProgram::Runner& epilogue, const std::byte* sums) const {
    const int64_t lines = joins_lines_ ? 1 : at.length(kY);
    const int64_t pixels = at.length(kX) * at.length(kY) / lines;
    for (int64_t y = 0; y < lines; ++y) {
      Addresses operands;
      for (size_t i = 0; i < tail_.size(); ++i) {
        if (i + 1 == tail_.size()) {
          operands.push_back(AddressOf(sums) +
                             y * pixels * sums_pitch_ * packer_.size());
        }
        const Stream& stream = tail_[i];
        operands.push_back(
            at.addresses()[i + 2] +
            (first * stream.stride(kChannel) + y * stream.stride(kY)) *
                stream.unit());
      }
      epilogue.Run(operands.data(), channels, pixels);
    }
  }

  Context& context_;
  const Packer packer_;
  const Axis x_;
  const Axis y_;
  const int64_t in_channels_;
  const int64_t k_;
  const int64_t depth_step_;
  const PackedMatrix layout_;
  WeightCache::Copy packed_;     // Null if each run packs the weights.
  std::vector<int32_t> depths_;  // Of a patch's elements, in the padded tile.
  std::vector<Stream> tail_;     // The epilogue's inputs, and the output.
  TileProgram epilogue_;
  bool joins_lines_ = false;  // Whether the epilogue takes a tile as one line.
  int64_t block_channels_ = 0;
  int64_t plane_pitch_ = 0;
  int64_t sums_pitch_ = 0;
  int64_t padded_ = 0;  // Offsets in scratch.
  int64_t sums_ = 0;
  Grid grid_;
  Job job_{};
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
