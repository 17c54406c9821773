// Sampling an image at a grid of points, and making such a grid.

#include <cstdint>
#include <utility>
#include <vector>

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
  for (Tap& tap : taps) {
    Expr at = tap.index;
    if (padding == kReflection) at = Reflect(at, -margin, last + margin);
    if (padding == kZeros) tap.is_read = (at >= 0) & (at <= last);
    tap.index = AsType(Clip(at, 0, last), DType::kI64);
  }
  return taps;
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
  // Every combination of one tap for each axis, as an index into a whole image.
  std::vector<Tap> taps = {{0, 1}};
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t extent = x.shape()[axis + 2];
    std::vector<Tap> combined;
    for (const Tap& inner :
         TapsAlong(call, Slice(grid, {kEllipsis, rank - 1 - axis}), extent)) {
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
  const Expr batch =
      AlongAxis(Arange(x.shape()[0], DType::kI64, call.device()), 0, rank + 1);
  Expr sum = 0;
  for (const Tap& tap : taps) {
    const Expr term =
        Gather(images, {batch, tap.index}) * ExpandDims(tap.weight, -1);
    sum = sum + (tap.is_read.rank() == 0
                     ? term
                     : Where(ExpandDims(tap.is_read, -1), term, 0));
  }
  return AsType(MoveAxis(sum, -1, 1), x.dtype());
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
    {"GridSample", 16, 2, 2, "align_corners mode padding_mode", SampleGrid},
};

}  // namespace

Family SamplingOperators() { return kOperators; }

}  // namespace strida::onnx::internal
