#include "strida/tensor/ops/convolution.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/status/status.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/axes.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/internal/windows.h"
#include "strida/tensor/ops/manipulation.h"
#include "strida/tensor/passes/match.h"

namespace strida {
namespace {

using internal::Arrange;
using internal::AxisRange;
using internal::Bordered;
using internal::Cast;
using internal::Chain;
using internal::CountAlong;
using internal::Describe;
using internal::Invalid;
using internal::Operands;
using internal::Operation;
using internal::PerSpatialAxis;
using internal::SliceAxis;
using internal::Windows;
using internal::WithExtent;

Dims SpatialSize(const Expr& x) {
  return internal::Extents(x, AxisRange(2, x.rank()));
}

// Checked operands in their common dtype.
struct Convolution {
  Expr x;
  Expr weights;
  int64_t groups;
  Windows windows;
};

// Copies each window into a column, and multiplies.
Expr Decompose(const graph::Node& call) {
  const auto given = call.Get<graph::ConvolutionAttributes>();
  Expr x = call.inputs[0];
  Expr weights = call.inputs[1];
  if (IsInteger(call.dtype)) {
    x = Cast(x, call.dtype);
    weights = Cast(weights, call.dtype);
  }
  if (given.has_input_zero) x = x - Cast(call.inputs[2], call.dtype);
  if (given.has_weights_zero) {
    weights = weights -
              Arrange(Cast(call.inputs.back(), call.dtype),
                      Chain({{0}, Dims(x.rank() - 1, internal::kUnitAxis)}));
  }
  const Convolution c{x,
                      weights,
                      given.groups,
                      {SpatialSize(weights), given.stride, given.dilation,
                       given.before, given.after}};
  const int rank = c.windows.rank();
  const int64_t batch = c.x.shape()[0];
  const int64_t filters = c.weights.shape()[0];
  const int64_t depth = CountAlong(c.weights, AxisRange(1, rank + 2));
  const int64_t pixels = call.shape.num_elements() / batch / filters;
  const Expr columns =
      graph::Reshape(Arrange(c.windows.Unfold(c.windows.Padded(c.x, 0)),
                             Chain({{0, 1},
                                    AxisRange(rank + 2, 2 * rank + 2),
                                    AxisRange(2, rank + 2)})),
                     {batch, c.groups, depth, pixels});
  const Expr rows =
      graph::Reshape(c.weights, {c.groups, filters / c.groups, depth});
  return graph::Reshape(graph::Product(rows, columns), call.shape);
}

constexpr graph::Operation kConv = {"Conv", Decompose};

// The i8 or u8 that `x` is the cast of, or null.
const Expr* BytesBehind(const Expr& x) {
  const graph::Node& cast = graph::Node::Of(x);
  if (!cast.Is(graph::Op::kCast)) return nullptr;
  const Expr& from = cast.inputs[0];
  const bool are_bytes =
      from.dtype() == DType::kI8 || from.dtype() == DType::kU8;
  return are_bytes && from.shape() == x.shape() ? &from : nullptr;
}

// The bytes that `zero` casts and repeats, as a vector: one in all, or one for
// each index of its first axis.
std::optional<Expr> ZeroPointsBehind(const Expr& zero) {
  const auto chain = graph::Movements(zero);
  const Expr* bytes = BytesBehind(*chain.back());
  if (bytes == nullptr) return std::nullopt;
  const int64_t count = bytes->shape().num_elements();
  if (count == 1) return graph::Reshape(*bytes, count);

  const std::optional<Layout> layout = graph::LayoutThrough(chain);
  if (!layout || zero.shape()[0] != count) return std::nullopt;
  for (int axis = 0; axis < zero.rank(); ++axis) {
    if (zero.shape()[axis] > 1 && layout->strides[axis] != (axis == 0 ? 1 : 0))
      return std::nullopt;
  }
  return graph::Reshape(*bytes, count);
}

// An operand as it is stored.
struct Bytes {
  Expr values;
  std::optional<Expr> zero_points = {};  // See ZeroPointsBehind.
};

std::optional<Bytes> AsBytes(const Expr& x) {
  if (x.dtype() != DType::kI32) return std::nullopt;
  if (const Expr* values = BytesBehind(x)) return Bytes{*values};
  const graph::Node& difference = graph::Node::Of(x);
  if (!difference.Is(graph::Op::kSubtract)) return std::nullopt;
  const Expr* values = BytesBehind(difference.inputs[0]);
  std::optional<Expr> zero_points = ZeroPointsBehind(difference.inputs[1]);
  if (values == nullptr || values->shape() != x.shape() || !zero_points ||
      zero_points->dtype() != values->dtype()) {
    return std::nullopt;
  }
  return Bytes{*values, std::move(zero_points)};
}

// A backend's kernel takes no integers but bytes.
Expr DecomposeIntegers(const graph::Node& call) {
  const std::optional<Bytes> x = AsBytes(call.inputs[0]);
  const std::optional<Bytes> weights = AsBytes(call.inputs[1]);
  if (!x || !weights || (x->zero_points && x->zero_points->shape()[0] > 1)) {
    return Decompose(call);
  }
  auto attributes = call.Get<graph::ConvolutionAttributes>();
  attributes.has_input_zero = x->zero_points.has_value();
  attributes.has_weights_zero = weights->zero_points.has_value();
  graph::Operands inputs = {x->values, weights->values};
  if (x->zero_points) inputs.push_back(*x->zero_points);
  if (weights->zero_points) {
    inputs.push_back(graph::Broadcast(*weights->zero_points, call.shape[1]));
  }
  return graph::MakeCall(kConv, graph::Kind::kConvolution, call.dtype,
                         call.shape, std::move(inputs),
                         graph::Encode(std::move(attributes)));
}

constexpr graph::Operation kIntegerConv = {"Conv", DecomposeIntegers};

// f16 and bf16 give f32. What follows elementwise, such as the bias, fuses.
Expr Forward(const Convolution& c) {
  const Windows& windows = c.windows;
  STRIDA_ASSIGN_OR_RETURN(const Dims output_size, windows.Count(c.x));
  const Shape shape =
      Chain({{c.x.shape()[0], c.weights.shape()[0]}, output_size});
  const DType dtype = internal::ComputeDType(c.x.dtype());
  if (c.x.shape().num_elements() == 0 ||
      c.weights.shape().num_elements() == 0) {
    return graph::FilledLike(0, dtype, shape, {c.x, c.weights});
  }
  const bool is_integer = IsInteger(dtype);
  return graph::MakeCall(
      is_integer ? kIntegerConv : kConv,
      is_integer ? graph::Kind::kCall : graph::Kind::kConvolution, dtype, shape,
      {c.x, c.weights},
      graph::Encode(graph::ConvolutionAttributes{
          c.groups, windows.stride, windows.dilation, windows.before,
          windows.after}));
}

// Adds up overlapping windows along one spatial axis. `terms` is [batch,
// channels, taps..., size...], with taps for this axis and the later ones only.
// The result lacks the first taps, and has `extent` elements along the axis.
//
// Tap t of element i lands at i * stride + t * dilation. So the places that
// leave one remainder by the stride, a phase, are a sum of shifted taps.
Expr FoldAxis(const Expr& terms, const Windows& windows, int axis,
              int64_t extent) {
  if (!terms.ok()) return terms;
  const int64_t stride = windows.stride[axis];
  const int along = terms.rank() - windows.rank() + axis;
  const int64_t reach = (windows.span(axis) - 1) / stride;
  const int64_t length = terms.shape()[along] + reach;
  const Expr padded = Bordered(terms, along, reach, reach, 0);

  std::map<int64_t, Expr> phases;
  std::vector<Index> indices(along + 1, kAll);
  indices.push_back(kNewAxis);
  for (int64_t tap = 0; tap < windows.size[axis]; ++tap) {
    const int64_t offset = tap * windows.dilation[axis];
    const int64_t start = reach - offset / stride;
    indices[2] = tap;
    indices[along] = Range(start, start + length);
    const Expr shifted = Slice(padded, indices);
    STRIDA_RETURN_IF_ERROR(shifted.status());
    const auto [phase, is_new] = phases.try_emplace(offset % stride, shifted);
    if (!is_new) phase->second = phase->second + shifted;
  }

  // Interleaves the phases, with zeros for those that no tap reaches.
  std::vector<Expr> parts;
  for (auto phase = phases.begin(); phase != phases.end(); ++phase) {
    const auto next = std::next(phase);
    const int64_t gap =
        (next == phases.end() ? stride : next->first) - phase->first - 1;
    parts.push_back(Bordered(phase->second, along, 0, gap, 0));
  }
  const Expr joined = graph::Join(parts, along);
  STRIDA_RETURN_IF_ERROR(joined.status());
  const int64_t total = length * stride;
  Dims dims = WithExtent(joined.shape(), along, total).dims();
  dims.erase(dims.begin() + along - 1);
  const int64_t start = windows.before[axis];
  const int64_t lacking = std::max<int64_t>(start + extent - total, 0);
  return SliceAxis(
      Bordered(graph::Reshape(joined, dims), along - 1, 0, lacking, 0),
      along - 1, Range(start, start + extent));
}

// Multiplies each element by every tap, and then folds the axes one by one.
Expr Transposed(const Convolution& c, const Integers& output_padding) {
  STRIDA_ASSIGN_OR_RETURN(
      const Dims extra,
      PerSpatialAxis("output_padding", output_padding, c.x, 0));
  const Windows& windows = c.windows;
  const int64_t batch = c.x.shape()[0];
  const int64_t depth = c.x.shape()[1] / c.groups;
  const Dims input_size = SpatialSize(c.x);
  const Expr rows = graph::Reshape(
      c.weights,
      {c.groups, depth, CountAlong(c.weights, AxisRange(1, c.weights.rank()))});
  const Expr columns = graph::Reshape(
      c.x, {batch, c.groups, depth, Shape(input_size).num_elements()});
  Expr terms = graph::Product(Arrange(rows, {0, 2, 1}), columns);
  STRIDA_RETURN_IF_ERROR(terms.status());
  terms = graph::Reshape(terms, Chain({{batch, c.groups * c.weights.shape()[1]},
                                       windows.size,
                                       input_size}));
  for (int axis = 0; axis < windows.rank(); ++axis) {
    const absl::int128 extent =
        absl::int128(input_size[axis] - 1) * windows.stride[axis] +
        windows.span(axis) + extra[axis] - windows.before[axis] -
        windows.after[axis];
    if (input_size[axis] == 0 || extent < 1 || extent > INT64_MAX / 2) {
      return Invalid("axis ", axis + 2, " of ", Describe(c.x),
                     " gives no output of a possible size");
    }
    // Each tap adds to the expression.
    constexpr int64_t kMaxTaps = 1 << 16;
    if (windows.size[axis] > kMaxTaps) {
      return Invalid("weights ", Describe(c.weights), " have over ", kMaxTaps,
                     " taps along an axis");
    }
    terms = FoldAxis(terms, windows, axis, static_cast<int64_t>(extent));
  }
  return terms;
}

absl::Status CheckChannels(const Expr& x, const Expr& weights, int64_t groups,
                           bool transposed) {
  if (groups >= 1 && weights.rank() == x.rank() && x.shape()[1] % groups == 0 &&
      weights.shape()[0] % groups == 0 &&
      (transposed ? weights.shape()[0] == x.shape()[1]
                  : weights.shape()[1] == x.shape()[1] / groups)) {
    return absl::OkStatus();
  }
  return Invalid("weights ", Describe(weights), " do not match ", Describe(x),
                 " with groups = ", groups);
}

// `output_padding` is there for a transposed convolution only.
Expr Convolving(std::string_view name, const Expr& x, const Expr& weights,
                const ConvOptions& options, const Integers* output_padding) {
  const Operands operands = {x, weights, options.bias};
  return Operation(name, operands, [&]() -> Expr {
    const bool transposed = output_padding != nullptr;
    STRIDA_ASSIGN_OR_RETURN(DType dtype, internal::RealDType(operands));
    if (dtype == DType::kBool) dtype = internal::ToFloat(dtype);
    // Sums of pixels would soon wrap in their own dtype.
    if (IsInteger(dtype) && SizeOf(dtype) < 4) {
      dtype = SizeOf(dtype) == 1 ? DType::kI32 : DType::kI64;
    }
    // Integers wrap alike whatever their sign.
    DType factors = dtype;
    if (IsInteger(dtype))
      factors = SizeOf(dtype) == 8 ? DType::kI64 : DType::kI32;
    STRIDA_RETURN_IF_ERROR(internal::CheckRankAtLeast(x, 3));
    STRIDA_RETURN_IF_ERROR(
        CheckChannels(x, weights, options.groups, transposed));
    STRIDA_ASSIGN_OR_RETURN(
        Windows windows,
        Windows::Make(x, SpatialSize(weights), options.stride, options.dilation,
                      options.padding, options.padding_after));
    const Convolution convolution{Cast(x, factors), Cast(weights, factors),
                                  options.groups, std::move(windows)};
    STRIDA_RETURN_IF_ERROR(convolution.x.status());
    STRIDA_RETURN_IF_ERROR(convolution.weights.status());
    Expr result = transposed ? Transposed(convolution, *output_padding)
                             : Forward(convolution);
    if (options.bias && result.ok()) {
      if (options.bias->shape() != Shape(result.shape()[1])) {
        return Invalid("bias ", Describe(*options.bias), " does not match ",
                       result.shape()[1], " output channels");
      }
      result =
          result +
          Cast(Arrange(*options.bias,
                       Chain({{0}, Dims(x.rank() - 2, internal::kUnitAxis)})),
               result.dtype());
    }
    return Cast(result, dtype);
  });
}

}  // namespace

Expr Conv(const Expr& x, const Expr& weights, const ConvOptions& options) {
  return Convolving("Conv", x, weights, options, /*output_padding=*/nullptr);
}

Expr ConvTranspose(const Expr& x, const Expr& weights,
                   const ConvOptions& options, const Integers& output_padding) {
  return Convolving("ConvTranspose", x, weights, options, &output_padding);
}

}  // namespace strida
