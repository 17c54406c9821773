// Convolutions, and Col2Im, which has their windows.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

Outputs Convolution(Call& call) {
  return Convolve(call, call[0], call[1], call.Optional(2));
}

Outputs TransposedConvolution(Call& call) {
  const Expr x = call[0];
  const Shape shape = call[1].shape();
  Window window(call, x,
                {shape.begin() + std::min(shape.rank(), 2), shape.end()},
                /*transposed=*/true);
  const int rank = window.rank();
  Ints extra = call.Get("output_padding", Ints(rank));
  Ints wanted = call.Get<Ints>("output_shape");
  if (std::ssize(wanted) == rank + 2)
    wanted.erase(wanted.begin(), wanted.begin() + 2);
  STRIDA_RETURN_IF_ERROR(call.status());
  STRIDA_RETURN_IF_ERROR(Shape(extra).Validate(4));
  STRIDA_RETURN_IF_ERROR(Shape(wanted).Validate(4));
  if (std::ssize(extra) != rank ||
      (!wanted.empty() && std::ssize(wanted) != rank)) {
    return Invalid("output_padding or output_shape does not suit the input");
  }
  const bool is_sized =
      !wanted.empty() || window.auto_pad >= Window::kSameUpper;
  for (int i = 0; i < rank && is_sized; ++i) {
    const int64_t extent = x.shape()[i + 2];
    STRIDA_RETURN_IF_ERROR(Shape({extent, window.stride[i]}).Validate(4));
    const int64_t excess =
        (extent - 1) * window.stride[i] + window.Reach(i) + extra[i] -
        (wanted.empty() ? extent * window.stride[i] : wanted[i]);
    // What is too much is cropped from both ends, and what lacks is appended.
    window.Pad(i, excess);
    extra[i] -= std::min<int64_t>(excess, 0);
  }
  return ConvTranspose(x, call[1],
                       {.bias = call.Optional(2),
                        .stride = window.stride,
                        .padding = window.before,
                        .padding_after = window.after,
                        .dilation = window.dilation,
                        .groups = call.Int("group", 1)},
                       extra);
}

// Adds each column's block into the image.
Outputs ColumnsToImage(Call& call) {
  const Expr columns = call[0];
  Ints shape = call.ReadInts(1);
  shape.insert(shape.begin(), {call.Dim(columns, 0), call.Dim(columns, 1)});
  const Expr image = Zeros(shape, columns.dtype(), call.device());
  STRIDA_RETURN_IF_ERROR(image.status());
  STRIDA_RETURN_IF_ERROR(image.shape().Validate(2));  // Room for the padding.
  const Window window(call, image, call.ReadInts(2));
  STRIDA_RETURN_IF_ERROR(call.status());
  STRIDA_RETURN_IF_ERROR(Shape(window.kernel).Validate());
  const int64_t block = Shape(window.kernel).num_elements();
  shape[1] /= block;

  // Over the block's axes and then the blocks' own.
  Expr pixel = 0;
  Expr is_inside = true;
  const int rank = window.rank();
  const auto steps = [&](int64_t count, int axis) {
    return AlongAxis(Arange(count, DType::kI64, call.device()), axis, 2 * rank);
  };
  for (int i = 0; i < rank; ++i) {
    const int64_t size = shape[i + 2];
    const int64_t room =
        size + window.before[i] + window.after[i] - window.Reach(i);
    if (room < 0) return Invalid("a block is larger than the padded image");
    const Expr at =
        steps(window.kernel[i], i) * window.dilation[i] +
        steps(room / window.stride[i] + 1, rank + i) * window.stride[i] -
        window.before[i];
    is_inside = LogicalAnd(is_inside, LogicalAnd(at >= 0, at < size));
    pixel = pixel * size + at;
  }
  STRIDA_RETURN_IF_ERROR(pixel.status());

  // The padding goes to one more pixel, which is dropped.
  const int64_t pixels = CountFrom(image, 2);
  const Expr targets = Reshape(Where(is_inside, pixel, pixels), -1);
  const Expr values =
      Reshape(columns, {shape[0], shape[1], pixel.shape().num_elements()});
  const Expr sums = ScatterAdd(
      Zeros({pixels + 1, shape[0], shape[1]}, columns.dtype(), call.device()),
      {targets}, MoveAxis(values, 2, 0));
  return Reshape(MoveAxis(SliceAxis(sums, 0, Range(0, pixels)), 0, 2), shape);
}

Outputs CausalConvolution(Call& call) {
  const Expr x = call[0];
  const int64_t dilation = call.Int("dilation", 1);
  STRIDA_RETURN_IF_ERROR(Shape({call.Dim(call[1], 2), dilation}).Validate(4));
  const int64_t history = (call.Dim(call[1], 2) - 1) * dilation;
  const Expr all = call.Has(3) ? Concat({call[3], x}, 2)
                               : Pad(x, {{0, 0}, {0, 0}, {history, 0}});
  if (call.Dim(x, 2) == 0) return {x, all};
  const Expr y = Conv(all, call[1],
                      {.bias = call.Optional(2),
                       .dilation = dilation,
                       .groups = call.Dim(x, 1)});
  const bool is_plain =
      call.Choice("activation", {"none", "silu", "swish"}) == 0;
  return {is_plain ? y : Silu(y), SliceAxis(all, 2, Range(call.Dim(x, 2), {}))};
}

constexpr Operator kOperators[] = {
    {"CausalConvWithState", 27, 2, 4, "activation dilation",
     RoundedOnce<CausalConvolution>},
    {"Col2Im", 18, 3, 3, "dilations pads strides", ColumnsToImage,
     kSteeredBy<1, 2>},
    {"Conv", 1, 2, 3, "auto_pad dilations group kernel_shape pads strides",
     Convolution, kIsProduct},
    {"ConvTranspose", 1, 2, 3,
     "auto_pad dilations group kernel_shape output_padding output_shape pads "
     "strides",
     TransposedConvolution, kIsProduct},
};

}  // namespace

Family ConvolutionOperators() { return kOperators; }

}  // namespace strida::onnx::internal
