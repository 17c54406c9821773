// Pooling and unpooling.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

using Pooling = Expr (*)(const Expr&, const Integers&, const PoolOptions&);

// Counts the windows as ONNX's shape inference does, whose division truncates.
// So one that is larger than the padded input overhangs it, if by less than a
// stride, and otherwise gives an empty result.
Expr Pool(Call& call, Pooling pooling, const Window& window) {
  const Expr x = call[0];
  STRIDA_RETURN_IF_ERROR(call.status());
  STRIDA_RETURN_IF_ERROR(x.shape().Validate(2));  // Room for the padding.
  const bool rounds_up =
      call.Flag("ceil_mode") && window.auto_pad < Window::kSameUpper;
  bool overhangs = false;
  Dims dims = x.shape().dims();
  std::vector<Index> kept(x.rank(), kAll);
  for (int i = 0; i < window.rank(); ++i) {
    const int64_t stride = window.stride[i];
    const int64_t end = window.before[i] + dims[i + 2];
    const int64_t room = end + window.after[i] - window.Reach(i);
    int64_t count = room / stride + 1;
    if (count < 0) {
      return Invalid("a window that spans ", window.Reach(i),
                     " does not fit in axis ", i + 2, " of ", x.shape());
    }
    if (rounds_up && room % stride > 0 && count * stride < end) ++count;
    overhangs |= room < 0;
    dims[i + 2] = count;
    kept[i + 2] = Range(0, count);
  }
  if (overhangs && std::ranges::find(dims, 0) != dims.end()) {
    return Zeros(dims, x.dtype(), call.device());
  }
  const Expr y = pooling(x, window.kernel,
                         {.stride = window.stride,
                          .padding = window.before,
                          .padding_after = window.after,
                          .dilation = window.dilation,
                          .ceil_mode = rounds_up || overhangs,
                          .count_include_pad = call.Flag("count_include_pad")});
  return overhangs ? Slice(y, kept) : y;
}

// What each window holds at each of its positions, stacked along a new last
// axis. `pooled` gives the number of windows, and the padding is `outside`.
Expr Windows(Call& call, const Expr& x, const Window& window,
             const Shape& pooled, const Scalar& outside) {
  std::vector<PadWidth> widths(2);
  for (int i = 0; i < window.rank(); ++i) {
    widths.push_back({window.before[i], window.after[i] + window.stride[i]});
  }
  const Expr padded = Pad(x, widths, {.value = outside});
  STRIDA_RETURN_IF_ERROR(Shape(window.kernel).Validate());
  std::vector<Expr> taps(call.Steps(Shape(window.kernel).num_elements()));
  for (int64_t tap = 0; tap < call.Steps(std::ssize(taps)); ++tap) {
    std::vector<Index> indices(x.rank(), kAll);
    int64_t rest = tap;
    for (int i = window.rank() - 1; i >= 0; rest /= window.kernel[i--]) {
      const int64_t start = rest % window.kernel[i] * window.dilation[i];
      indices[i + 2] = Range(start, start + pooled[i + 2] * window.stride[i],
                             window.stride[i]);
    }
    taps[tap] = Slice(padded, indices);
  }
  return Stack(taps, -1);
}

Outputs PoolAverage(Call& call) {
  return Pool(call, AvgPool, Window(call, call[0]));
}

Outputs PoolMaximum(Call& call) {
  const Expr x = call[0];
  const Window window(call, x);
  const Expr y = Pool(call, MaxPool, window);
  if (!call.Wants(1) || !y.ok()) return y;
  // The number of each element, with the spatial axes in the order asked for.
  const bool is_reversed = call.Flag("storage_order");
  Dims dims = x.shape().dims();
  Ints axes = AxesFrom(0, x.rank());
  if (is_reversed) {
    std::reverse(dims.begin() + 2, dims.end());
    std::reverse(axes.begin() + 2, axes.end());
  }
  const Expr numbers = PermuteDims(
      Reshape(Arange(x.shape().num_elements(), DType::kI64, call.device()),
              dims),
      axes);
  const Expr candidates = Windows(call, numbers, window, y.shape(), -1);
  const Expr values = Windows(call, x, window, y.shape(), 0);
  const Expr is_best =
      (candidates >= 0) & ((values == ExpandDims(y, -1)) | IsNan(values));
  return {y, Squeeze(TakeAlongAxis(candidates, ArgMax(is_best, -1, true)), -1)};
}

Expr Norm(Call& call, const Expr& x, const Axes& axes, bool keepdims) {
  const auto p = static_cast<double>(call.Int("p", 2));
  return AsType(Pow(Sum(Pow(Abs(Widen(x)), p), axes, keepdims), 1 / p),
                x.dtype());
}

Outputs PoolNorm(Call& call) {
  const Expr x = call[0];
  const Window window(call, x);
  const Expr like = Pool(call, MaxPool, window);
  if (!like.ok()) return like;
  return Norm(call, Windows(call, x, window, like.shape(), 0), -1, false);
}

Axes Spatial(Call& call) { return AxesFrom(2, call[0].rank()); }
Outputs GlobalAverage(Call& call) { return Mean(call[0], Spatial(call), true); }
Outputs GlobalMaximum(Call& call) { return Max(call[0], Spatial(call), true); }
Outputs GlobalNorm(Call& call) {
  return Norm(call, call[0], Spatial(call), true);
}

// The indices count in the result, whose shape is output_shape or else the one
// that the window implies.
Outputs Unpool(Call& call) {
  const Expr x = call[0];
  const Window window(call, x);
  Dims dims = x.shape().dims();
  for (int i = 0; i < window.rank(); ++i) {
    STRIDA_RETURN_IF_ERROR(Shape({dims[i + 2], window.stride[i]}).Validate(2));
    dims[i + 2] = (dims[i + 2] - 1) * window.stride[i] + window.kernel[i] -
                  window.before[i] - window.after[i];
  }
  if (call.Has(2)) {
    const Ints wanted = call.ReadInts(2);
    if (wanted.size() != dims.size()) {
      return Invalid("output_shape does not suit an input of shape ",
                     x.shape());
    }
    dims.assign(wanted.begin(), wanted.end());
  }
  const Expr zeros = Reshape(Zeros(dims, x.dtype(), call.device()), -1);
  return Reshape(Scatter(zeros, {call[1]}, x), dims);
}

constexpr Operator kOperators[] = {
    {"AveragePool", 7, 1, 1,
     "auto_pad ceil_mode count_include_pad dilations kernel_shape! pads "
     "strides",
     PoolAverage},
    {"GlobalAveragePool", 1, 1, 1, "", GlobalAverage},
    {"GlobalLpPool", 2, 1, 1, "p", GlobalNorm},
    {"GlobalMaxPool", 1, 1, 1, "", GlobalMaximum},
    {"LpPool", 2, 1, 1,
     "auto_pad ceil_mode dilations kernel_shape! p pads strides", PoolNorm},
    {"MaxPool", 1, 1, 1,
     "auto_pad ceil_mode dilations kernel_shape! pads storage_order strides",
     PoolMaximum},
    {"MaxUnpool", 9, 2, 3, "kernel_shape! pads strides", Unpool, kSteeredBy<2>},
};

}  // namespace

Family PoolingOperators() { return kOperators; }

}  // namespace strida::onnx::internal
