#include "strida/device/cpu/byte_convolution/tiled_bytes.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "strida/device/cpu/byte_convolution/byte_loops.h"
#include "strida/device/cpu/byte_convolution/chain_loop.h"
#include "strida/device/cpu/byte_convolution/chain_program.h"
#include "strida/device/cpu/byte_convolution/patch_stager.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/spatial_axis.h"
#include "strida/device/cpu/kernels/tile_program.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

using backend::ConvolutionKernel;

// The axes of the streams, and of the grid.
enum : uint8_t { kImage, kFilter, kZ, kY, kX };

constexpr uint8_t kSignBit = 0x80;

static_assert(kSlack >= kChainPadding);

std::vector<Stream> Tail(const ConvolutionKernel& kernel) {
  std::vector<Stream> streams = EpilogueStreams(kernel);
  for (Stream& stream : streams) {
    Dims& strides = stream.strides;
    while (strides.size() <= kX) strides.insert(strides.begin() + kZ, 0);
  }
  return streams;
}

bool IsPointwise(const SpatialAxis& axis) {
  return axis.window == 1 && axis.stride == 1 && axis.padding == 0 &&
         axis.input == axis.output;
}

const uint8_t* BytesOf(const backend::Binding& binding) {
  return reinterpret_cast<const uint8_t*>(Data(binding));
}

}  // namespace

TiledBytes::TiledBytes(const ConvolutionKernel& kernel, Context& context)
    : context_(context),
      loops_(ByteLoopsFor(context.routines())),
      bytes_(kernel.bytes.value_or(ConvolutionKernel::Bytes{})),
      input_flip_(kernel.dtype == DType::kI8 ? kSignBit : 0),
      batch_(kernel.batch),
      groups_(kernel.groups),
      in_channels_(kernel.in_channels),
      out_channels_(kernel.out_channels),
      axes_{{kernel, 2}, {kernel, 1}, {kernel, 0}},
      tail_(Tail(kernel)) {
  // Lines that no window crosses are as good as one long line.
  for (const auto& [number, axis] :
       {std::pair(kY, &axes_.y), std::pair(kZ, &axes_.z)}) {
    if (!IsPointwise(axes_.x) || !IsPointwise(*axis) ||
        (axis->output > 1 && !TailIsEvenAlong(number))) {
      break;
    }
    axes_.x.input = axes_.x.output *= axis->output;
    axis->input = axis->output = 1;
  }
}

bool TiledBytes::TailIsEvenAlong(int axis) const {
  return std::ranges::all_of(tail_, [&](const Stream& stream) {
    return stream.stride(axis) == stream.stride(kX) * axes_.x.output;
  });
}

absl::Status TiledBytes::PlanTiles(const ConvolutionKernel& kernel,
                                   const Tiling& tiling) {
  tiling_ = tiling;
  joins_lines_ = TailIsEvenAlong(kY);
  std::vector<Stream> operands = tail_;
  operands.insert(operands.end() - 1,
                  {DType::kI32, {0, tiling.sums_pitch, 0, 0, 1}});
  const int64_t pixels = tiling.width * (joins_lines_ ? tiling.height : 1);
  chain_ =
      ChainProgram::Compile(kernel.epilogue.program, operands, kFilter,
                            groups_ * out_channels_, kX, context_.routines());
  if (!chain_) {
    STRIDA_ASSIGN_OR_RETURN(
        epilogue_,
        TileProgram::Compile(kernel.epilogue.program, operands,
                             {kFilter, kX, tiling.finished_filters, pixels},
                             context_.routines()));
    epilogue_scratch_ = AddScratch(epilogue_.scratch_bytes());
  }

  grid_.AddAxis({}, kImage, batch_);
  grid_.AddAxis({}, kFilter, tiling.shares);
  grid_.AddAxis({}, kZ, axes_.z.output);
  grid_.AddAxis({}, kY, axes_.y.output, tiling.height);
  grid_.AddAxis({}, kX, axes_.x.output, tiling.width);
  const int64_t outputs = batch_ * groups_ * out_channels_ *
                          Shape(kernel.output_size).num_elements();
  nanoseconds_ =
      tiling.nanoseconds + static_cast<double>(outputs) *
                               (chain_ ? chain_->nanoseconds_per_element()
                                       : epilogue_.nanoseconds_per_element());
  return absl::OkStatus();
}

absl::Status TiledBytes::Run(Bindings operands, Scalars scalars) const {
  const size_t input_size = batch_ * groups_ * in_channels_ * axes_.z.input *
                            axes_.y.input * axes_.x.input;
  InputBytes input{
      {BytesOf(operands[0]), input_size}, input_flip_, input_flip_};
  Weights weights{BytesOf(operands[1]), nullptr,
                  bytes_.weights_dtype == DType::kU8 ? kSignBit : uint8_t{0}};
  size_t next = 2;
  if (bytes_.has_input_zero) input.zero ^= *BytesOf(operands[next++]);
  if (bytes_.has_weights_zero) weights.zeros = BytesOf(operands[next++]);
  const Bindings tail = operands.subspan(next);
  const int64_t uniforms_bytes = chain_ ? chain_->uniforms_bytes() : 0;
  const Scratch uniforms(uniforms_bytes, context_.memory());
  if (uniforms.data() == nullptr) return OutOfMemory(uniforms_bytes);
  if (chain_) chain_->ComputeUniforms(tail, scalars, uniforms.data());
  return context_.Run(
      {grid_.size(), nanoseconds_, scratch_.size()},
      [&](int64_t begin, int64_t end, std::byte* scratch) {
        std::optional<TileProgram::Runner> epilogue;
        if (!chain_)
          epilogue.emplace(epilogue_, scalars, scratch + epilogue_scratch_);
        for (Grid::Cursor at(grid_, {}, begin); begin < end;
             ++begin, at.Next()) {
          Sum({.input = input,
               .weights = weights,
               .tail = tail,
               .epilogue = epilogue ? &*epilogue : nullptr,
               .uniforms = uniforms.data(),
               .scratch = scratch,
               .image = at.start(kImage),
               .share = at.start(kFilter),
               .tile = {at.start(kZ), at.start(kY), at.start(kX), at.length(kY),
                        at.length(kX)}});
        }
      });
}

void TiledBytes::Finish(const Work& work, int64_t first_filter, int64_t filters,
                        const uint32_t* sums) const {
  const PixelTile& tile = work.tile;
  const int64_t lines = joins_lines_ ? 1 : tile.height;
  for (int64_t line = 0; line < lines; ++line) {
    const int64_t corner[] = {work.image, first_filter, tile.z, tile.y + line,
                              tile.x};
    Addresses operands;
    for (size_t i = 0; i < tail_.size(); ++i) {
      if (i + 1 == tail_.size()) {
        operands.push_back(AddressOf(sums + line * tile.width));
      }
      int64_t offset = 0;
      for (int axis = 0; axis <= kX; ++axis) {
        offset += corner[axis] * tail_[i].strides[axis];
      }
      operands.push_back(AddressOfBinding(work.tail[i]) +
                         offset * tail_[i].unit());
    }
    const int64_t pixels = joins_lines_ ? tile.pixels() : tile.width;
    if (chain_) {
      chain_->Run(operands.data(), work.uniforms, first_filter, filters,
                  pixels);
    } else {
      work.epilogue->Run(operands.data(), filters, pixels);
    }
  }
}

}  // namespace strida::internal::cpu
