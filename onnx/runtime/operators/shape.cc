// Asking for a shape, and rearranging elements.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

// Neither needs the elements, so the result is a constant on the host.
Expr Described(Call& call) {
  const Datum& input = call.DatumAt(0);
  return input.tensor != nullptr ? input.tensor->Peek() : call[0];
}

Outputs ShapeOf(Call& call) {
  const Shape shape = Described(call).shape();
  const auto bound = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + shape.rank() : axis, 0,
                               shape.rank());
  };
  const int64_t start = bound(call.Int("start"));
  const int64_t end = std::max(bound(call.Int("end", shape.rank())), start);
  return call.Constant(Ints(shape.begin() + start, shape.begin() + end),
                       end - start);
}

Outputs CountElements(Call& call) {
  return call.Constant(Ints{Described(call).shape().num_elements()}, {});
}

Outputs Identity(Call& call) { return call.DatumAt(0); }

Outputs ReshapeInput(Call& call) {
  Ints dims = call.ReadInts(1);
  for (size_t i = 0; i < dims.size() && !call.Flag("allowzero"); ++i) {
    if (dims[i] == 0) dims[i] = call.Dim(call[0], static_cast<int64_t>(i));
  }
  return Reshape(call[0], dims);
}

Outputs FlattenInput(Call& call) {
  const Expr x = call[0];
  const int64_t axis = call.Int("axis", 1);
  return Flatten(x, axis == x.rank() ? x.rank() : call.Axis(axis, x.rank()));
}

Outputs SqueezeInput(Call& call) {
  const Ints axes = call.List("axes", 1, 13);
  return Squeeze(call[0], axes.empty() ? Axes() : Axes(axes));
}

Outputs Unsqueeze(Call& call) {
  return ExpandDims(call[0], call.List("axes", 1, 13));
}

Outputs TransposeInput(Call& call) {
  return call.Has("perm") ? PermuteDims(call[0], call.Get<Ints>("perm"))
                          : Transpose(call[0]);
}

Outputs Expand(Call& call) {
  STRIDA_ASSIGN_OR_RETURN(const Shape shape,
                          BroadcastShapes(call[0].shape(), call.ReadInts(1)));
  return BroadcastTo(call[0], shape);
}

Outputs TileInput(Call& call) { return Tile(call[0], call.ReadInts(1)); }
Outputs Join(Call& call) {
  return JoinAlong(call.AllInputs(), call.Int("axis"));
}

Outputs SplitInput(Call& call) {
  const Expr x = call[0];
  const int64_t axis = call.Int("axis");
  Ints sizes = call.List("split", 1, 13);
  if (call.Int("num_outputs", call.num_outputs()) != call.num_outputs()) {
    return Invalid("attribute 'num_outputs' is not ", call.num_outputs());
  }
  if (sizes.empty() && call.num_outputs() > 0) {
    int64_t rest = call.Dim(x, axis);
    const int64_t size = (rest - 1) / call.num_outputs() + 1;
    for (int i = 0; i < call.num_outputs(); ++i) {
      rest -= sizes.emplace_back(std::min(size, rest));
    }
  }
  if (sizes.size() != static_cast<size_t>(call.num_outputs())) {
    return Invalid(sizes.size(), " sizes do not suit ", call.num_outputs(),
                   " outputs");
  }
  return Split(x, sizes, axis);
}

// The listed axes, or else the first `count`.
Ints AxesOrFirst(Ints axes, size_t count) {
  return axes.empty() ? AxesFrom(0, static_cast<int>(count)) : std::move(axes);
}

Outputs SliceInput(Call& call) {
  const Expr x = call[0];
  const Ints starts = call.List("starts", 1, 10);
  const Ints ends = call.List("ends", 2, 10);
  const Ints axes = AxesOrFirst(call.List("axes", 3, 10), starts.size());
  const Ints steps = call.Has(4) ? call.ReadInts(4) : Ints(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size()) {
    return Invalid("starts, ends, axes and steps differ in length");
  }
  std::vector<Index> indices(x.rank(), kAll);
  for (size_t i = 0; i < starts.size(); ++i) {
    const int axis = call.Axis(axes[i], x.rank());
    STRIDA_RETURN_IF_ERROR(call.status());
    // Going backwards from before the first element takes it, unlike in NumPy.
    const int64_t start = std::max(starts[i], -x.shape()[axis]);
    // The greatest integer means "to the end", in either direction.
    const bool is_open = ends[i] == INT64_MAX || ends[i] == INT32_MAX;
    indices[axis] =
        Range(start, is_open && steps[i] < 0 ? INT64_MIN : ends[i], steps[i]);
  }
  return Slice(x, indices);
}

Outputs PadInput(Call& call) {
  const Expr x = call[0];
  const Ints pads = call.List("pads", 1, 11);
  const Ints axes = AxesOrFirst(call.ReadInts(3), x.rank());
  if (pads.size() != 2 * axes.size()) {
    return Invalid(pads.size(), " pads do not suit ", axes.size(), " axes");
  }
  std::vector<PadWidth> widths(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = call.Axis(axes[i], x.rank());
    STRIDA_RETURN_IF_ERROR(call.status());
    widths[axis] = {pads[i], pads[axes.size() + i]};
  }
  constexpr PadMode kModes[] = {PadMode::kConstant, PadMode::kReflect,
                                PadMode::kEdge, PadMode::kWrap};
  const PadMode mode =
      kModes[call.Choice("mode", {"constant", "reflect", "edge", "wrap"})];
  const Scalar value = IsFloat(x.dtype())
                           ? Scalar(call.ReadFloat(2, call.Float("value", 0)))
                           : Scalar(call.ReadInt(2));
  // A constant's padding may be cropped too, from the other end.
  std::vector<PadWidth> crops(x.rank());
  for (int i = 0; i < x.rank() && mode == PadMode::kConstant; ++i) {
    if (widths[i].before < -x.shape()[i])
      std::swap(widths[i].before, crops[i].before);
    if (widths[i].after < -x.shape()[i])
      std::swap(widths[i].after, crops[i].after);
  }
  return Pad(Pad(x, widths, {mode, value}), crops);
}

Outputs CenterCropPad(Call& call) {
  const Expr x = call[0];
  const Ints sizes = call.ReadInts(1);
  const Ints axes = AxesOrFirst(call.Get<Ints>("axes"), x.rank());
  STRIDA_RETURN_IF_ERROR(Shape(sizes).Validate());
  if (sizes.size() != axes.size())
    return Invalid("shape and axes differ in length");
  std::vector<PadWidth> widths(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t extra = sizes[i] - call.Dim(x, axes[i]);
    STRIDA_RETURN_IF_ERROR(call.status());
    widths[call.Axis(axes[i], x.rank())] = {extra / 2, extra - extra / 2};
  }
  return Pad(x, widths);
}

// The extents of an image [N, C, H, W], and the node's block size.
struct Blocks {
  explicit Blocks(Call& call)
      : n(call.Dim(call[0], 0)),
        c(call.Dim(call[0], 1)),
        h(call.Dim(call[0], 2)),
        w(call.Dim(call[0], 3)),
        size(call.Int("blocksize")) {
    if (size >= 1 && size < 1 << 15) return;
    call.Fail("attribute 'blocksize' is ", size);
    size = 1;
  }
  int64_t n, c, h, w, size;
};

Outputs DepthToSpace(Call& call) {
  const auto [n, c, h, w, size] = Blocks(call);
  const int64_t depth = c / (size * size);
  const Expr moved =
      call.Choice("mode", {"DCR", "CRD"}) == 0
          ? PermuteDims(Reshape(call[0], {n, size, size, depth, h, w}),
                        {0, 3, 4, 1, 5, 2})
          : PermuteDims(Reshape(call[0], {n, depth, size, size, h, w}),
                        {0, 1, 4, 2, 5, 3});
  STRIDA_RETURN_IF_ERROR(moved.status());
  return Reshape(moved, {n, depth, h * size, w * size});
}

Outputs SpaceToDepth(Call& call) {
  const auto [n, c, h, w, size] = Blocks(call);
  const Expr split = Reshape(call[0], {n, c, h / size, size, w / size, size});
  STRIDA_RETURN_IF_ERROR(split.status());
  return Reshape(call.Choice("mode", {"DCR", "CRD"}) == 0
                     ? PermuteDims(split, {0, 3, 5, 1, 2, 4})
                     : PermuteDims(split, {0, 1, 3, 5, 2, 4}),
                 {n, c * size * size, h / size, w / size});
}

Outputs Triangle(Call& call) {
  const int64_t k = call.ReadInt(1);
  return call.Flag("upper", true) ? Triu(call[0], k) : Tril(call[0], k);
}

constexpr Operator kOperators[] = {
    {"CenterCropPad", 18, 2, 2, "axes", CenterCropPad, kSteeredBy<1>},
    {"Concat", 4, 1, kAnyCount, "axis!", Join},
    {"DepthToSpace", 1, 1, 1, "blocksize! mode", DepthToSpace},
    {"Expand", 8, 2, 2, "", Expand, kSteeredBy<1>},
    {"Flatten", 1, 1, 1, "axis", FlattenInput},
    {"Identity", 1, 1, 1, "", Identity},
    {"Pad", 2, 1, 4, "mode pads value", PadInput, kSteeredBy<1, 2, 3>},
    {"Reshape", 5, 2, 2, "allowzero", ReshapeInput, kSteeredBy<1>},
    {"Shape", 1, 1, 1, "end start", ShapeOf, kOnlyDescribes},
    {"Size", 1, 1, 1, "", CountElements, kOnlyDescribes},
    {"Slice", 1, 1, 5, "axes ends starts", SliceInput, kSteeredBy<1, 2, 3, 4>},
    {"SpaceToDepth", 1, 1, 1, "blocksize! mode", SpaceToDepth},
    {"Split", 2, 1, 2, "axis num_outputs split", SplitInput, kSteeredBy<1>},
    {"Squeeze", 1, 1, 2, "axes", SqueezeInput, kSteeredBy<1>},
    {"Tile", 6, 2, 2, "", TileInput, kSteeredBy<1>},
    {"Transpose", 1, 1, 1, "perm", TransposeInput},
    {"Trilu", 14, 1, 2, "upper", Triangle, kSteeredBy<1>},
    {"Unsqueeze", 1, 1, 2, "axes", Unsqueeze, kSteeredBy<1>},
};

}  // namespace

Family ShapeOperators() { return kOperators; }

}  // namespace strida::onnx::internal
