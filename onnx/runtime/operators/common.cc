#include "strida/onnx/runtime/operators/common.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "strida/onnx/runtime/call.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {

Expr WithTrailingOnes(const Expr& x, int rank) {
  Dims dims = x.shape().dims();
  dims.resize(std::max(rank, x.rank()), 1);
  return Reshape(x, dims);
}

Expr AlongAxis(const Expr& vector, int axis, int rank) {
  return WithTrailingOnes(Reshape(vector, vector.shape().num_elements()),
                          rank - axis);
}

Expr Flatten(const Expr& x, int axis) {
  int64_t extents[2] = {1, 1};
  for (int i = 0; i < x.rank(); ++i) extents[i < axis ? 0 : 1] *= x.shape()[i];
  return Reshape(x, extents);
}

int64_t CountFrom(const Expr& x, int axis) {
  int64_t count = 1;
  for (int i = axis; i < x.rank(); ++i) count *= x.shape()[i];
  return count;
}

Expr SliceAxis(const Expr& x, int axis, const Index& index) {
  std::vector<Index> indices(axis, kAll);
  indices.push_back(index);
  return Slice(x, indices);
}

Ints AxesFrom(int first, int rank) {
  Ints axes;
  for (int axis = first; axis < rank; ++axis) axes.push_back(axis);
  return axes;
}

Expr JoinAlong(std::vector<Expr> parts, int64_t axis) {
  const auto adds_nothing = [&](const Expr& part) {
    const int64_t along = axis < 0 ? axis + part.rank() : axis;
    return part.shape() == Shape(0) ||
           (along >= 0 && along < part.rank() && part.shape()[along] == 0);
  };
  if (parts.empty() || !std::ranges::all_of(parts, adds_nothing)) {
    std::erase_if(parts, adds_nothing);
    return Concat(parts, axis);
  }
  const auto rank = [](const Expr& part) { return part.rank(); };
  return Concat({std::ranges::max(parts, {}, rank)}, axis);
}

Expr CastTo(const Expr& x, DType dtype, bool saturate) {
  constexpr std::pair<DType, double> kLargest[] = {{DType::kF8E4M3FN, 448},
                                                   {DType::kF8E4M3FNUZ, 240},
                                                   {DType::kF8E5M2, 57344},
                                                   {DType::kF8E5M2FNUZ, 57344}};
  for (const auto& [kind, largest] : kLargest) {
    if (kind != dtype || !saturate) continue;
    const Expr wide = x.dtype() == DType::kF64 ? x : AsType(x, DType::kF32);
    return AsType(Clip(wide, -largest, largest), dtype);
  }
  // ONNX keeps the low bits where a float goes to a 4- or 2-bit integer.
  const bool wraps =
      IsInteger(dtype) && BitWidth(dtype) < 8 && IsFloat(x.dtype());
  return AsType(wraps ? AsType(x, DType::kI32) : x, dtype);
}

Expr Saturate(const Expr& scaled, const std::optional<Expr>& zero_point,
              DType dtype) {
  Expr steps = Round(Widen(scaled));
  if (zero_point) steps = steps + AsType(*zero_point, DType::kF32);
  return AsType(steps, dtype);
}

Expr Centered(Call& call, const Expr& x, int zero_input, int64_t axis,
              DType dtype) {
  Expr wide = AsType(x, dtype);
  if (call.IsZero(zero_input)) return wide;
  Expr zero = call[zero_input];
  if (zero.shape().num_elements() == 1) {
    zero = Reshape(zero, {});
  } else if (zero.rank() == 1) {
    zero = AlongAxis(zero, call.Axis(axis, x.rank()), x.rank());
  }
  return wide - AsType(zero, dtype);
}

Expr FromStart(const Expr& indices) {
  return Where(indices < 0, INT32_MAX, indices);
}

DynamicBytes::DynamicBytes(const Expr& x) {
  const Expr seen = x.shape().num_elements() > 0 ? x : Sum(x);
  const Expr low = Minimum(Min(seen), 0);
  const Expr range = Maximum(Max(seen), 0) - low;
  scale = Where(range == 0, 1, range / 255);
  zero_point = Saturate(-low / scale, std::nullopt, DType::kU8);
  codes = Saturate(x / scale, zero_point, DType::kU8);
}

Expr GeneralProduct(
    Call& call, absl::FunctionRef<Expr(const Expr&, const Expr&)> multiply) {
  const Expr a = call.Flag("transA") && call[0].rank() > 1
                     ? MatrixTranspose(call[0])
                     : call[0];
  const Expr b = call.Flag("transB") ? call.Transposed(1) : call[1];
  // From opset 29, A may have any rank.
  if ((a.rank() != 2 && call.opset() < 29) || b.rank() != 2)
    return Invalid("A and B must be matrices");
  const auto scaled = [&](const Expr& x, std::string_view name) {
    const double factor = call.Float(name, 1);
    return factor == 1 ? x : x * factor;
  };
  Expr y = scaled(multiply(a, b), "alpha");
  if (!call.Has(2) || call.Float("beta", 1) == 0) return y;
  return y + BroadcastTo(scaled(Widen(call[2]), "beta"), y.shape());
}

Window::Window(Call& call, const Expr& x, const Ints& fallback_kernel,
               bool transposed)
    : auto_pad(static_cast<AutoPad>(call.Choice(
          "auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}))) {
  const size_t count = std::max(x.rank() - 2, 0);
  const auto list = [&](std::string_view name, Ints missing, size_t size,
                        int64_t least) {
    Ints values = call.Get<Ints>(name, std::move(missing));
    const auto is_sane = [&](int64_t v) { return v >= least && v < 1 << 30; };
    if (values.size() == size &&
        std::all_of(values.begin(), values.end(), is_sane)) {
      return values;
    }
    call.Fail("attribute '", name, "' does not suit an input of shape ",
              x.shape());
    return Ints(size, least);
  };
  kernel = list("kernel_shape", fallback_kernel, count, 1);
  if (!fallback_kernel.empty() && kernel != fallback_kernel) {
    call.Fail("attribute 'kernel_shape' is not the weights', ",
              Shape(fallback_kernel));
  }
  stride = list("strides", Ints(count, 1), count, 1);
  dilation = list("dilations", Ints(count, 1), count, 1);
  before = list("pads", Ints(2 * count), 2 * count, 0);
  after.assign(before.begin() + rank(), before.end());
  before.resize(count);
  for (int axis = 0; axis < rank(); ++axis) {
    if (auto_pad == kValid) Pad(axis, 0);
    if (auto_pad < kSameUpper || transposed) continue;
    const int64_t last = (x.shape()[axis + 2] - 1) % stride[axis];
    Pad(axis, Reach(axis) - last - 1);
  }
}

void Window::Pad(int axis, int64_t total) {
  total = std::max<int64_t>(total, 0);
  const int64_t half = total / 2;
  before[axis] = auto_pad == kSameUpper ? half : total - half;
  after[axis] = total - before[axis];
}

Expr Convolve(Call& call, const Expr& x, const Expr& weights,
              const std::optional<Expr>& bias) {
  const Shape& shape = weights.shape();
  const Window window(call, x,
                      {shape.begin() + std::min(shape.rank(), 2), shape.end()});
  return Conv(x, weights,
              {.bias = bias,
               .stride = window.stride,
               .padding = window.before,
               .padding_after = window.after,
               .dilation = window.dilation,
               .groups = call.Int("group", 1)});
}

}  // namespace strida::onnx::internal
