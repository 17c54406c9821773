// Gathering and scattering.

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <vector>

#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

// start, start + 1, ... along `axis` of a tensor like `x`.
Expr Positions(Call& call, const Expr& x, int axis) {
  return AlongAxis(Arange(call.Dim(x, axis), DType::kI64, call.device()), axis,
                   x.rank());
}

// The index of each of `indices`' elements, with its value along `axis`.
std::vector<Expr> ElementIndices(Call& call, const Expr& indices, int rank) {
  const int axis = call.Axis(call.Int("axis"), rank);
  if (indices.rank() != rank) call.Fail("the indices' rank is not the data's");
  std::vector<Expr> all(rank);
  for (int i = 0; i < rank; ++i) {
    all[i] = i == axis ? indices : Positions(call, indices, i);
  }
  return all;
}

// The columns of `tuples`, after the positions along its first `batch` axes.
std::vector<Expr> TupleIndices(Call& call, const Expr& tuples, int64_t batch) {
  const int64_t length = call.Dim(tuples, -1);
  if (batch < 0 || batch >= tuples.rank() || length < 1 || length > kMaxRank) {
    call.Fail("indices of shape ", tuples.shape(), " do not suit the node");
    return {};
  }
  std::vector<Expr> all;
  all.reserve(batch + length);
  for (int i = 0; i < batch + length; ++i) {
    all.push_back(i < batch ? Positions(call, Slice(tuples, {kEllipsis, 0}), i)
                            : Slice(tuples, {kEllipsis, i - batch}));
  }
  return all;
}

// `x` with the call's updates, by its reduction.
Expr Updated(Call& call, const Expr& x, const std::vector<Expr>& indices) {
  constexpr ScatterMode kModes[] = {
      ScatterMode::kReplace, ScatterMode::kAdd, ScatterMode::kMultiply,
      ScatterMode::kMinimum, ScatterMode::kMaximum};
  const size_t mode =
      call.Choice("reduction", {"none", "add", "mul", "min", "max", "mean"});
  if (mode < std::size(kModes))
    return Scatter(x, indices, call[2], kModes[mode]);
  const bool is_integer = IsInteger(x.dtype());
  const Expr wide = is_integer && x.dtype() != DType::kU64
                        ? AsType(x, DType::kI64)
                        : Widen(x);
  const Expr sums = ScatterAdd(wide, indices, AsType(call[2], wide.dtype()));
  const Expr counts = ScatterAdd(OnesLike(wide), indices, 1);
  return AsType(is_integer ? FloorDivide(sums, counts) : sums / counts,
                x.dtype());
}

Outputs GatherSlices(Call& call) {
  const int axis = call.Axis(call.Int("axis"), call[0].rank());
  // One constant position is a view, which is free unless the table is packed.
  if (call[1].rank() == 0 && call.ConstantNumber(1) && call.status().ok() &&
      !call.DatumAt(0).tensor->is_packed()) {
    return SliceAxis(call[0], axis, call.ReadInt(1));
  }
  return call.Taken(0, call[1], axis);
}

Outputs GatherElements(Call& call) {
  return Gather(call[0], ElementIndices(call, call[1], call[0].rank()));
}

Outputs GatherTuples(Call& call) {
  return Gather(call[0], TupleIndices(call, call[1], call.Int("batch_dims")));
}

Outputs ScatterElements(Call& call) {
  return Updated(call, call[0], ElementIndices(call, call[1], call[0].rank()));
}

Outputs ScatterTuples(Call& call) {
  if (call.Dim(call[1], -1) > 0)
    return Updated(call, call[0], TupleIndices(call, call[1], 0));
  // A tuple of no indices stands for the whole tensor.
  return Squeeze(Updated(call, ExpandDims(call[0]), {Sum(call[1], -1)}), 0);
}

Outputs UpdateCache(Call& call) {
  const Expr cache = call[0];
  const Expr update = call[1];
  const int axis = call.Axis(call.Int("axis", -2), cache.rank());
  Expr at = Positions(call, update, axis);
  if (call.Has(2)) at = at + AlongAxis(call[2], 0, cache.rank());
  if (call.Choice("mode", {"linear", "circular"}) == 1)
    at = at % call.Dim(cache, axis);
  return PutAlongAxis(cache, BroadcastTo(at, update.shape()), update, axis);
}

Outputs ReverseSequence(Call& call) {
  const Expr x = call[0];
  const int time_axis = call.Axis(call.Int("time_axis"), x.rank());
  const Expr time = Positions(call, x, time_axis);
  const Expr lengths = AlongAxis(
      call[1], call.Axis(call.Int("batch_axis", 1), x.rank()), x.rank());
  const Expr source = Where(time < lengths, lengths - 1 - time, time);
  return TakeAlongAxis(x, BroadcastTo(source, x.shape()), time_axis);
}

Outputs OneHot(Call& call) {
  const int64_t depth = call.ReadInt(1);
  const int rank = call[0].rank() + 1;
  const int axis = call.Axis(call.Int("axis", -1), rank);
  const Expr indices = ExpandDims(AsType(call[0], DType::kI64), axis);
  const Expr classes =
      AlongAxis(Arange(depth, DType::kI64, call.device()), axis, rank);
  return Where(Where(indices < 0, indices + depth, indices) == classes,
               Slice(call[2], {1}), Slice(call[2], {0}));
}

constexpr Operator kOperators[] = {
    {"Gather", 1, 2, 2, "axis", GatherSlices},
    {"GatherElements", 11, 2, 2, "axis", GatherElements},
    {"GatherND", 11, 2, 2, "batch_dims", GatherTuples},
    {"OneHot", 9, 3, 3, "axis", OneHot, kSteeredBy<1>},
    {"ReverseSequence", 10, 2, 2, "batch_axis time_axis", ReverseSequence},
    {"Scatter", 9, 3, 3, "axis", ScatterElements},
    {"ScatterElements", 11, 3, 3, "axis reduction", ScatterElements},
    {"ScatterND", 11, 3, 3, "reduction", ScatterTuples},
    {"TensorScatter", 24, 2, 3, "axis mode", UpdateCache},
};

}  // namespace

Family IndexingOperators() { return kOperators; }

}  // namespace strida::onnx::internal
