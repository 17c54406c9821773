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

PoolOptions OptionsOf(Call& call, const Window& window) {
  return {
      .stride = window.stride,
      .padding = window.before,
      .padding_after = window.after,
      .dilation = window.dilation,
      .ceil_mode = call.Flag("ceil_mode") && window.auto_pad == Window::kNotSet,
      .count_include_pad = call.Flag("count_include_pad")};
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
  const Window window(call, call[0]);
  return AvgPool(call[0], window.kernel, OptionsOf(call, window));
}

Outputs PoolMaximum(Call& call) {
  const Expr x = call[0];
  const Window window(call, x);
  const Expr y = MaxPool(x, window.kernel, OptionsOf(call, window));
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
  const Expr like = MaxPool(x, window.kernel, OptionsOf(call, window));
  if (!like.ok()) return like;
  return Norm(call, Windows(call, x, window, like.shape(), 0), -1, false);
}

Axes Spatial(Call& call) { return AxesFrom(2, call[0].rank()); }
Outputs GlobalAverage(Call& call) { return Mean(call[0], Spatial(call), true); }
Outputs GlobalMaximum(Call& call) { return Max(call[0], Spatial(call), true); }
Outputs GlobalNorm(Call& call) {
  return Norm(call, call[0], Spatial(call), true);
}

// The indices count in the shape that the window implies; a larger output_shape
// then pads its end.
Outputs Unpool(Call& call) {
  const Expr x = call[0];
  const Window window(call, x);
  Dims dims = x.shape().dims();
  for (int i = 0; i < window.rank(); ++i) {
    STRIDA_RETURN_IF_ERROR(Shape({dims[i + 2], window.stride[i]}).Validate(2));
    dims[i + 2] = (dims[i + 2] - 1) * window.stride[i] + window.kernel[i] -
                  window.before[i] - window.after[i];
  }
  const Expr zeros = Reshape(Zeros(dims, x.dtype(), call.device()), -1);
  const Expr y = Reshape(Scatter(zeros, {call[1]}, x), dims);
  if (!call.Has(2)) return y;
  const Shape wanted = call.ReadInts(2);
  STRIDA_RETURN_IF_ERROR(wanted.Validate());
  std::vector<PadWidth> widths(wanted.rank());
  for (int i = 0; i < wanted.rank(); ++i)
    widths[i].after = wanted[i] - call.Dim(y, i);
  return Pad(y, widths);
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
    {"MaxUnpool", 9, 2, 3, "kernel_shape! pads strides", Unpool},
};

}  // namespace

Family PoolingOperators() { return kOperators; }

}  // namespace strida::onnx::internal
