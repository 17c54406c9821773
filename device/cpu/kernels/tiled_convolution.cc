#include "strida/device/cpu/kernels/tiled_convolution.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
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
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

using backend::ConvolutionKernel;

// The axes of the streams, and of the grid.
enum : uint8_t { kImage, kGroup, kY, kX, kChannel };

int64_t EvenStep(int64_t extent, int64_t most) {
  return CeilDiv(extent, CeilDiv(extent, most));
}

// The input's planes, the number of the filter, the epilogue's inputs and the
// output.
std::vector<Stream> Streams(const ConvolutionKernel& kernel) {
  std::vector<Stream> streams = EpilogueStreams(kernel);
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

}  // namespace

TiledConvolution::Axis::Axis(const ConvolutionKernel& kernel, size_t from_last,
                             int64_t most, int64_t unit)
    : SpatialAxis(kernel, from_last),
      tile(unit * EvenStep(CeilDiv(output, unit), most / unit)) {}

TiledConvolution::TiledConvolution(const ConvolutionKernel& kernel,
                                   const Axis& y, const Axis& x,
                                   Context& context)
    : context_(context),
      packer_(kernel.dtype, context.routines()),
      y_(y),
      x_(x),
      in_channels_(kernel.in_channels) {}

bool TiledConvolution::FillsPanels(const ConvolutionKernel& kernel) const {
  const int64_t idle =
      packer_.PanelElements(1, kernel.out_channels) - kernel.out_channels;
  return idle <= (kernel.groups == 1 ? kernel.out_channels / 4 : 0);
}

Packer::Matrix TiledConvolution::Weights(
    const backend::Binding& binding) const {
  return {AddressOfBinding(binding), 1, in_channels_ * y_.window * x_.window};
}

bool TiledConvolution::ShareWeights(const ConvolutionKernel& kernel) {
  if (kernel.constant_weights) {
    packed_ = layout().Share(*kernel.constant_weights->buffer,
                             Weights(*kernel.constant_weights), context_);
  }
  return packed_ != nullptr;
}

absl::Status TiledConvolution::PlanTiles(const ConvolutionKernel& kernel) {
  const std::vector<Stream> streams = Streams(kernel);
  PlanJob(kernel, streams);
  STRIDA_RETURN_IF_ERROR(PlanEpilogue(kernel, streams));
  scratch_.Add(epilogue_.scratch_bytes());
  sums_ = AddScratch((y_.tile * x_.tile + kGemmTileRows) * sums_pitch_);
  return absl::OkStatus();
}

int64_t TiledConvolution::AddScratch(int64_t elements) {
  const int64_t offset = scratch_.Add(elements * packer_.size());
  job_.scratch_bytes = scratch_.size();
  return offset;
}

// Threads share the channels of a tile only to even out their work, since
// each then stages the tile again.
void TiledConvolution::PlanJob(const ConvolutionKernel& kernel,
                               const std::vector<Stream>& streams) {
  grid_.AddAxis(streams, kImage, kernel.batch);
  grid_.AddAxis(streams, kGroup, kernel.groups);
  grid_.AddAxis(streams, kY, y_.output, y_.tile);
  grid_.AddAxis(streams, kX, x_.output, x_.tile);
  const int64_t tiles = grid_.size();
  const int64_t filter_bytes = kernel.groups * kernel.out_channels *
                               in_channels_ * y_.window * x_.window *
                               packer_.size();
  job_.nanoseconds = 0.0055 * static_cast<double>(filter_bytes) *
                     static_cast<double>(kernel.batch * y_.output * x_.output);
  const int64_t threads = context_.ThreadsFor(job_.nanoseconds);
  const int64_t width = packer_.gemm().panel_width;
  constexpr int64_t kStagingCost = 4;  // As that of so many filters.
  int64_t share = 0;
  int64_t least = std::numeric_limits<int64_t>::max();
  for (int64_t parts = 1; parts <= threads; ++parts) {
    const int64_t channels =
        RoundUp(CeilDiv(kernel.out_channels, parts), width);
    const int64_t time =
        CeilDiv(tiles * CeilDiv(kernel.out_channels, channels), threads) *
        (channels + kStagingCost);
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

absl::Status TiledConvolution::PlanEpilogue(
    const ConvolutionKernel& kernel, const std::vector<Stream>& streams) {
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

absl::Status TiledConvolution::Run(Bindings operands, Scalars scalars) const {
  const int64_t bytes = packed_ == nullptr ? layout().bytes() : 0;
  const Scratch fresh(bytes, context_.memory());
  if (fresh.data() == nullptr) return OutOfMemory(bytes);
  if (packed_ == nullptr) {
    STRIDA_RETURN_IF_ERROR(
        layout().Pack(Weights(operands[1]), fresh.data(), context_));
  }
  const std::byte* weights = packed_ ? packed_.get() : fresh.data();
  Addresses origin = AddressesOf(operands);
  origin[1] = 0;
  return context_.Run(
      job_, [&](int64_t begin, int64_t end, std::byte* scratch) {
        TileProgram::Runner epilogue(epilogue_, scalars, scratch);
        for (Grid::Cursor at(grid_, origin, begin);; at.Next()) {
          const Tile tile = TileAt(at, scratch);
          Stage(tile);
          for (int64_t done = 0; done < at.length(kChannel);
               done += block_channels_) {
            const int64_t channels =
                std::min(block_channels_, at.length(kChannel) - done);
            const int64_t first = at.addresses()[1] + done;
            Packer::Matrix bound = Weights(operands[1]);
            bound.data += first * bound.column_stride * packer_.size();
            Sum(tile, {weights, first, packer_.PanelElements(1, channels),
                       scratch + sums_, channels, bound});
            Finish(at, done, channels, epilogue, scratch + sums_);
          }
          if (++begin == end) break;
        }
      });
}

TiledConvolution::Tile TiledConvolution::TileAt(const Grid::Cursor& at,
                                                std::byte* scratch) const {
  const int64_t top = at.start(kY) * y_.stride - y_.padding;
  const int64_t left = at.start(kX) * x_.stride - x_.padding;
  const int64_t y = std::max<int64_t>(top, 0);
  const int64_t x = std::max<int64_t>(left, 0);
  return {.height = at.length(kY),
          .width = at.length(kX),
          .input = at.addresses()[0] + (y * x_.input + x) * packer_.size(),
          .rows = std::min(top + y_.Reach(at.length(kY)), y_.input) - y,
          .columns = std::min(left + x_.Reach(at.length(kX)), x_.input) - x,
          .above = y - top,
          .before = x - left,
          .scratch = scratch};
}

// Runs the epilogue on `channels` of the tile, from its `first` on.
void TiledConvolution::Finish(const Grid::Cursor& at, int64_t first,
                              int64_t channels, TileProgram::Runner& epilogue,
                              const std::byte* sums) const {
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

}  // namespace strida::internal::cpu
