// Sampling an image between its pixels, and making a grid of points for that.

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

enum Padding : uint8_t { kZeros, kBorder, kReflection };

// An element that a point reads along one axis, and how much it counts.
struct Tap {
  Expr index;
  Expr weight;
  Expr is_read = true;  // Not where the padding is zeros.
};

// `x` bounced back and forth between `low` and `high`.
Expr Reflect(const Expr& x, double low, double high) {
  const double range = high - low;
  if (range <= 0) return ZerosLike(x);
  return high - Abs((x - low) % (2 * range) - range);
}

// Keys' cubic, with a = -0.75, at a distance within one element or within two.
Expr NearCubic(const Expr& d) { return (1.25 * d - 2.25) * d * d + 1; }
Expr FarCubic(const Expr& d) { return (((d - 5) * d + 8) * d - 4) * -0.75; }

// `taps`, whose indices are whole floats, brought within an axis of `extent`.
// A reflection is about the points `margin` beyond its ends.
std::vector<Tap> Bounded(std::vector<Tap> taps, Padding padding, int64_t extent,
                         double margin) {
  const auto last = static_cast<double>(extent - 1);
  for (Tap& tap : taps) {
    Expr at = tap.index;
    if (padding == kReflection) at = Reflect(at, -margin, last + margin);
    if (padding == kZeros) tap.is_read = (at >= 0) & (at <= last);
    tap.index = AsType(Clip(at, 0, last), DType::kI64);
  }
  return taps;
}

// The taps along an axis of `extent` for `coordinate`, which runs from -1 to 1.
std::vector<Tap> TapsAlong(Call& call, const Expr& coordinate, int64_t extent) {
  const int mode = call.Choice("mode", {"linear", "bilinear", "cubic",
                                        "bicubic", "nearest"}) /
                   2;
  const auto padding = static_cast<Padding>(
      call.Choice("padding_mode", {"zeros", "border", "reflection"}));
  const double margin = call.Flag("align_corners") ? 0 : 0.5;
  const auto last = static_cast<double>(extent - 1);
  const Expr x = (coordinate + 1) / 2 * (last + 2 * margin) - margin;
  const Expr base = Floor(x);
  const Expr t = x - base;
  std::vector<Tap> taps = {{Round(x), OnesLike(x)}};
  if (mode == 0) taps = {{base, 1 - t}, {base + 1, t}};
  if (mode == 1) {
    taps = {{base - 1, FarCubic(t + 1)},
            {base, NearCubic(t)},
            {base + 1, NearCubic(1 - t)},
            {base + 2, FarCubic(2 - t)}};
  }
  return Bounded(std::move(taps), padding, extent, margin);
}

// The weighted sums of the pixels of `x`, [images, channels, size...], that the
// taps along its axes pick in each `image`. The channels come last.
Expr Sample(
    const Expr& x, const Expr& image,
    absl::FunctionRef<std::vector<Tap>(int axis, int64_t extent)> taps_along) {
  STRIDA_RETURN_IF_ERROR(x.status());
  // Every combination of one tap for each axis, as an index into a whole image.
  std::vector<Tap> taps = {{0, 1}};
  for (int axis = 0; axis + 2 < x.rank(); ++axis) {
    const int64_t extent = x.shape()[axis + 2];
    std::vector<Tap> combined;
    for (const Tap& inner : taps_along(axis, extent)) {
      for (const Tap& outer : taps) {
        combined.push_back({outer.index * extent + inner.index,
                            outer.weight * inner.weight,
                            LogicalAnd(outer.is_read, inner.is_read)});
      }
    }
    taps = std::move(combined);
  }
  const Expr images = Reshape(MoveAxis(x, 1, -1),
                              {x.shape()[0], CountFrom(x, 2), x.shape()[1]});
  Expr sum = 0;
  for (const Tap& tap : taps) {
    const Expr term =
        Gather(images, {image, tap.index}) * ExpandDims(tap.weight, -1);
    sum = sum + (tap.is_read.rank() == 0
                     ? term
                     : Where(ExpandDims(tap.is_read, -1), term, 0));
  }
  return sum;
}

Outputs SampleGrid(Call& call) {
  const Expr x = call[0];
  const Expr grid = Widen(call[1]);
  const int rank = x.rank() - 2;
  if (rank < 1 || rank > 3 || grid.rank() != x.rank() ||
      call.Dim(grid, -1) != rank) {
    return Invalid("a grid of shape ", grid.shape(),
                   " does not suit an image of shape ", x.shape());
  }
  const Expr batch =
      AlongAxis(Arange(x.shape()[0], DType::kI64, call.device()), 0, rank + 1);
  const Expr sampled = Sample(x, batch, [&](int axis, int64_t extent) {
    return TapsAlong(call, Slice(grid, {kEllipsis, rank - 1 - axis}), extent);
  });
  return AsType(MoveAxis(sampled, -1, 1), x.dtype());
}

// A convolution whose every tap is moved by an offset, and weighed by a mask.
Outputs ConvolveDeformed(Call& call) {
  const Expr x = call[0];
  const Expr weights = call[1];
  const int rank = x.rank() - 2;
  const int64_t groups = call.Int("group", 1);
  const int64_t bundles = call.Int("offset_group", 1);
  if (rank < 1 || rank > 3 || weights.rank() != x.rank() || groups < 1 ||
      bundles < 1 || x.shape()[1] % bundles != 0 ||
      weights.shape()[0] % groups != 0 || x.shape()[1] % groups != 0 ||
      x.shape()[1] / groups != weights.shape()[1]) {
    return Invalid("weights of shape ", weights.shape(),
                   " and its groups do not suit an input of shape ", x.shape());
  }
  const Window window(call, x,
                      {weights.shape().begin() + 2, weights.shape().end()});
  STRIDA_RETURN_IF_ERROR(call.status());
  STRIDA_RETURN_IF_ERROR(x.shape().Validate(2));  // Room for the padding.
  STRIDA_RETURN_IF_ERROR(Shape({x.shape()[0], bundles}).Validate());
  const int64_t batch = x.shape()[0];
  // Each bundle of channels is an image of its own, with these points.
  Dims points = {batch * bundles};
  points.insert(points.end(), window.kernel.begin(), window.kernel.end());
  Dims result = {batch, weights.shape()[0]};
  for (int i = 0; i < rank; ++i) {
    const int64_t room =
        x.shape()[i + 2] + window.before[i] + window.after[i] - window.Reach(i);
    if (room < 0) return Invalid("the window is larger than the padded input");
    points.push_back(result.emplace_back(room / window.stride[i] + 1));
  }
  Dims moves = points;
  moves.insert(moves.begin() + 1 + rank, rank);
  for (const int input : {2, 4}) {
    Dims wanted = result;
    wanted[1] = bundles * CountFrom(weights, 2) * (input == 2 ? rank : 1);
    if (call.Has(input) && call[input].shape() != Shape(wanted)) {
      return Invalid(input == 2 ? "the offset" : "the mask", " has shape ",
                     call[input].shape(), ", not ", Shape(wanted));
    }
  }
  const Expr offsets = Reshape(call[2], moves);
  STRIDA_RETURN_IF_ERROR(offsets.status());
  Dims split = x.shape().dims();
  split[0] *= bundles;
  split[1] /= bundles;
  const auto steps = [&](int axis, DType dtype) {
    return AlongAxis(Arange(points[axis], dtype, call.device()), axis,
                     2 * rank + 1);
  };
  Expr columns = Sample(
      Reshape(x, split), steps(0, DType::kI64), [&](int i, int64_t extent) {
        const Expr at = steps(1 + i, x.dtype()) * window.dilation[i] +
                        steps(1 + rank + i, x.dtype()) * window.stride[i] -
                        window.before[i] + SliceAxis(offsets, 1 + rank, i);
        const Expr base = Floor(at);
        return Bounded({{base, 1 - (at - base)}, {base + 1, at - base}}, kZeros,
                       extent, 0);
      });
  if (call.Has(4)) columns = columns * ExpandDims(Reshape(call[4], points), -1);
  const int64_t depth = CountFrom(weights, 1);
  const int64_t pixels = CountFrom(offsets, 2 + rank);
  const Expr y = Reshape(
      MatMul(Reshape(weights, {groups, result[1] / groups, depth}),
             Reshape(MoveAxis(columns, -1, 1), {batch, groups, depth, pixels})),
      result);
  return call.Has(3) ? y + AlongAxis(call[3], 1, y.rank()) : y;
}

Outputs AffineGrid(Call& call) {
  const Expr theta = call[0];
  const Ints size = call.ReadInts(1);
  if (size.size() != 4 && size.size() != 5)
    return Invalid("size must have 4 or 5 entries");
  const int rank = static_cast<int>(size.size()) - 2;
  const auto column = [&](int i) {
    return ExpandDims(Slice(theta, {kAll, kAll, i}), AxesFrom(1, rank + 1));
  };
  Expr grid = column(rank);
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t extent = size[axis + 2];
    const double end =
        call.Flag("align_corners") ? 1 : 1 - 1 / static_cast<double>(extent);
    const Expr steps =
        Linspace(-end, end, extent, theta.dtype(), call.device());
    grid =
        grid + AlongAxis(steps, axis + 1, rank + 2) * column(rank - 1 - axis);
  }
  return grid;
}

constexpr Operator kOperators[] = {
    {"AffineGrid", 20, 2, 2, "align_corners", RoundedOnce<AffineGrid>,
     kSteeredBy<1>},
    {"DeformConv", 19, 3, 5,
     "dilations group kernel_shape offset_group pads strides",
     RoundedOnce<ConvolveDeformed>, kIsProduct},
    {"GridSample", 16, 2, 2, "align_corners mode padding_mode", SampleGrid},
};

}  // namespace

Family SamplingOperators() { return kOperators; }

}  // namespace strida::onnx::internal
