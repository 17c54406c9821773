// Convolution as the product of the weights and the input's patches. Patches
// are copied straight into a block's packed panels, and never all exist at
// once.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "strida/device/cpu/kernels/depthwise.h"
#include "strida/device/cpu/kernels/direct_convolution.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/packer.h"
#include "strida/device/cpu/kernels/product.h"
#include "strida/device/cpu/kernels/winograd.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

using backend::ConvolutionKernel;

// Depth, height and width.
using Triple = std::array<int64_t, 3>;

Triple ToTriple(const Dims& dims, int64_t absent) {
  Triple triple = {absent, absent, absent};
  std::ranges::copy(dims, triple.end() - dims.size());
  return triple;
}

int64_t Volume(const Triple& size) { return size[0] * size[1] * size[2]; }

// Steps `index` to the next in row-major order, and from the last to the first.
void Advance(Triple& index, const Triple& size) {
  for (int axis = 2; axis >= 0 && ++index[axis] == size[axis]; --axis) {
    index[axis] = 0;
  }
}

Triple Unravel(int64_t number, const Triple& size) {
  return {number / size[2] / size[1], number / size[2] % size[1],
          number % size[2]};
}

class Convolution final : public Product {
 public:
  Convolution(const ConvolutionKernel& kernel, Context& context)
      : Product(kernel.dtype, context),
        input_(ToTriple(kernel.input_size, 1)),
        window_(ToTriple(kernel.window, 1)),
        output_(ToTriple(kernel.output_size, 1)),
        stride_(ToTriple(kernel.stride, 1)),
        dilation_(ToTriple(kernel.dilation, 1)),
        padding_(ToTriple(kernel.padding_before, 0)),
        is_pointwise_(Volume(window_) == 1 && Volume(stride_) == 1 &&
                      input_ == output_ && padding_ == Triple{}) {}

  absl::Status Plan(const ConvolutionKernel& kernel) {
    // Streams over [batch, channel, spatial axes...], from the epilogue's on.
    Dims shape = {kernel.batch, kernel.groups * kernel.out_channels};
    shape.insert(shape.end(), kernel.output_size.begin(),
                 kernel.output_size.end());
    const backend::Program& program = kernel.epilogue.program;
    std::vector<Stream> tail = StreamsOf(program, kernel.epilogue.inputs);
    Dims dense = Layout::Contiguous(shape).strides;
    tail.push_back({program.instructions[program.results[0]].dtype, dense});
    dense[0] = dense[1] = 0;
    tail.push_back({DType::kI64, dense, /*is_position=*/true});

    // The product's n is as many spatial axes as every stream can merge.
    int first = static_cast<int>(shape.size());
    int column_axis = first - 1;
    int64_t n = 1;
    for (; first > 2; n *= shape[--first]) {
      const auto merges = [&](const Stream& stream) {
        return stream.strides[first - 1] == stream.strides[column_axis] * n;
      };
      if (n == 1) column_axis = first - 1;
      if (shape[first - 1] != 1 && !std::ranges::all_of(tail, merges)) break;
    }

    const int64_t k = kernel.in_channels * Volume(window_);
    Problem problem{.batch = {kernel.batch, kernel.groups},
                    .m = kernel.out_channels,
                    .n = n,
                    .k = k,
                    .a_depth_stride = 1,
                    .b_is_bound_first = true,
                    .max_depth = Packer::PackedDepth(k),
                    .packs_b = true};
    problem.batch.insert(problem.batch.end(), shape.begin() + 2,
                         shape.begin() + first);
    const size_t m_axis = problem.batch.size();
    Stream weights{kernel.dtype, Dims(m_axis + 2)};
    weights.strides[1] = kernel.out_channels * k;
    weights.strides[m_axis] = k;
    Stream input{kernel.dtype, Dims(m_axis + 2)};
    input.strides[1] = kernel.in_channels * Volume(input_);
    input.strides[0] = kernel.groups * input.strides[1];
    problem.streams = {weights, input};
    for (const Stream& stream : tail) {
      Dims& strides = problem.streams.emplace_back(stream).strides;
      strides.resize(first);
      strides[1] *= kernel.out_channels;
      strides.push_back(stream.strides[1]);
      strides.push_back(stream.strides[column_axis]);
    }
    pixel_stream_ = problem.streams.size() - 1;
    return Product::Plan(problem, kernel.epilogue);
  }

 private:
  Right LoadRight(const Pass& pass) const override {
    const int64_t size = packer().source_size();
    const int64_t pixel = pass.addresses[pixel_stream_];
    if (is_pointwise_) {
      const int64_t plane = Volume(input_);
      packer().Pack(
          {pass.addresses[1] + (pass.depth * plane + pixel) * size, plane, 1},
          pass.k, pass.n, pass.scratch);
      return Panels(pass.scratch, pass.k);
    }
    const int64_t width = packer().gemm().panel_width;
    const int64_t elements = packer().PanelElements(pass.k, pass.n);
    std::byte* panels = packer().Source(elements, pass.scratch);
    Triple at = Unravel(pixel, output_);
    for (int64_t column = 0; column < pass.n;) {
      const int64_t lane = column % width;
      const int64_t count =
          std::min({width - lane, output_[2] - at[2], pass.n - column});
      std::byte* to = panels + ((column - lane) * pass.k + lane) * size;
      CopyPatches(pass, at, count, to);
      column += count;
      if (column == pass.n) {
        Clear(to + count * size, width, pass.k, width - lane - count);
      }
      at[2] += count - 1;
      Advance(at, output_);
    }
    packer().Finish(elements, pass.scratch);
    return Panels(pass.scratch, pass.k);
  }

  void Clear(std::byte* to, int64_t pitch, int64_t rows, int64_t count) const {
    static constexpr uint64_t kZero = 0;
    if (count > 0) packer().copy()({to, pitch, 1}, {&kZero, 0, 0}, rows, count);
  }

  // The patches of `count` pixels in a line from `at`, into lanes of one panel.
  // Each tap of the window is one copy, whose rows are the channels.
  void CopyPatches(const Pass& pass, const Triple& at, int64_t count,
                   std::byte* to) const {
    const int64_t size = packer().source_size();
    const int64_t width = packer().gemm().panel_width;
    const int64_t taps = Volume(window_);
    const int64_t pitch = taps * width;
    const int64_t plane = Volume(input_);
    const int64_t most_rows = CeilDiv(pass.k, taps);
    int64_t channel = pass.depth / taps;
    Triple tap = Unravel(pass.depth % taps, window_);
    for (int64_t i = 0; i < std::min(taps, pass.k); ++i, to += width * size) {
      const int64_t rows =
          i + (most_rows - 1) * taps < pass.k ? most_rows : most_rows - 1;
      Triple from;
      for (int axis = 0; axis < 3; ++axis) {
        from[axis] = at[axis] * stride_[axis] - padding_[axis] +
                     tap[axis] * dilation_[axis];
      }
      // The lanes that are not padding.
      int64_t begin = 0;
      int64_t end = count;
      if (from[0] < 0 || from[0] >= input_[0] || from[1] < 0 ||
          from[1] >= input_[1]) {
        end = 0;
      }
      while (begin < end && from[2] + begin * stride_[2] < 0) ++begin;
      while (begin < end && from[2] + (end - 1) * stride_[2] >= input_[2])
        --end;
      Clear(to, pitch, rows, begin);
      Clear(to + end * size, pitch, rows, count - end);
      if (begin < end) {
        const int64_t offset = channel * plane +
                               (from[0] * input_[1] + from[1]) * input_[2] +
                               from[2] + begin * stride_[2];
        packer().copy()(
            {to + begin * size, pitch, 1},
            {At(pass.addresses[1] + offset * size), plane, stride_[2]}, rows,
            end - begin);
      }
      Advance(tap, window_);
      if (tap == Triple{}) ++channel;
    }
  }

  const Triple input_;
  const Triple window_;
  const Triple output_;
  const Triple stride_;
  const Triple dilation_;
  const Triple padding_;
  const bool is_pointwise_;
  size_t pixel_stream_ = 0;
};

}  // namespace

KernelOr Prepare(const ConvolutionKernel& kernel, Context& context) {
  if (IsDepthwise(kernel)) return PrepareDepthwise(kernel, context);
  for (const auto method : {TryWinograd, TryDirectConvolution}) {
    STRIDA_ASSIGN_OR_RETURN(auto faster, method(kernel, context));
    if (faster != nullptr) return faster;
  }
  auto convolution = std::make_unique<Convolution>(kernel, context);
  STRIDA_RETURN_IF_ERROR(convolution->Plan(kernel));
  return convolution;
}

}  // namespace strida::internal::cpu
