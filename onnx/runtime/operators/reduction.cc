// Reductions and running totals.

#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

Expr SumOf(const Expr& x, const Axes& axes, bool keep) {
  return Sum(x, axes, keep, x.dtype());
}

Expr ProductOf(const Expr& x, const Axes& axes, bool keep) {
  return Prod(x, axes, keep, x.dtype());
}

// The least or greatest value of a real dtype, which for floats is infinite.
Scalar Lowest(DType dtype) {
  if (const auto info = IInfo(dtype); info.ok()) return info->min;
  return dtype == DType::kBool ? Scalar(false) : Scalar(-INFINITY);
}

Scalar Highest(DType dtype) {
  if (const auto info = IInfo(dtype); info.ok()) return info->max;
  return dtype == DType::kBool ? Scalar(true) : Scalar(INFINITY);
}

// Over no elements these give the dtype's far end.
Expr MaxOf(const Expr& x, const Axes& axes, bool keep) {
  if (x.shape().num_elements() > 0) return Max(x, axes, keep);
  return FullLike(Any(x, axes, keep), Lowest(x.dtype()), x.dtype());
}

Expr MinOf(const Expr& x, const Axes& axes, bool keep) {
  if (x.shape().num_elements() > 0) return Min(x, axes, keep);
  return FullLike(Any(x, axes, keep), Highest(x.dtype()), x.dtype());
}

Expr L1(const Expr& x, const Axes& axes, bool keep) {
  return SumOf(Abs(x), axes, keep);
}

Expr SumSquare(const Expr& x, const Axes& axes, bool keep) {
  return SumOf(x * x, axes, keep);
}

Expr L2(const Expr& x, const Axes& axes, bool keep) {
  return Sqrt(SumSquare(x, axes, keep));
}

Expr LogSum(const Expr& x, const Axes& axes, bool keep) {
  return Log(SumOf(x, axes, keep));
}

Expr LogSumExp(const Expr& x, const Axes& axes, bool keep) {
  const Expr largest = MaxOf(x, axes, /*keep=*/true);
  const Expr shift = Where(IsFinite(largest), largest, 0);
  const Expr shifted = LogSum(Exp(x - shift), axes, keep);
  return shifted + Reshape(shift, shifted.shape());
}

// ReduceSum's axes became an input in opset 13, and the others' in 18.
template <Expr (*kReduce)(const Expr&, const Axes&, bool), int kMoved = 18>
Outputs Reduce(Call& call) {
  const Ints axes = call.List("axes", 1, kMoved);
  const bool is_all = axes.empty() && !call.Flag("noop_with_empty_axes");
  return AsType(kReduce(Widen(call[0]), is_all ? Axes() : Axes(axes),
                        call.Flag("keepdims", true)),
                call[0].dtype());
}

template <Expr (*kFind)(const Expr&, const Axes&, bool)>
Outputs FindExtreme(Call& call) {
  const Expr x = call[0];
  const int64_t axis = call.Int("axis");
  const bool keep = call.Flag("keepdims", true);
  if (!call.Flag("select_last_index")) return kFind(x, axis, keep);
  return call.Dim(x, axis) - 1 - kFind(Flip(x, axis), axis, keep);
}

template <Expr (*kScan)(const Expr&, std::optional<int64_t>,
                        const CumulativeOptions&)>
Outputs Accumulate(Call& call) {
  const Expr x = call[0];
  const int axis = call.Axis(call.ReadInt(1), x.rank());
  const bool exclusive = call.Flag("exclusive");
  const auto orient = [&](const Expr& y) {
    return call.Flag("reverse") ? Flip(y, axis) : y;
  };
  const Expr totals = kScan(orient(x), axis, {x.dtype(), exclusive});
  return orient(exclusive ? SliceAxis(totals, axis, Range(0, -1)) : totals);
}

// Each round doubles the number of elements that a result covers.
Outputs AccumulateLogarithms(Call& call) {
  const int axis = call.Axis(call.Int("axis"), call[0].rank());
  Expr y = call[0];
  const int64_t extent = call.Dim(y, axis);
  STRIDA_RETURN_IF_ERROR(call.status());
  std::vector<PadWidth> widths(y.rank());
  for (uint64_t reach = 1; std::cmp_less(reach, extent); reach *= 2) {
    const auto shift = static_cast<int64_t>(reach);
    widths[axis] = {shift, -shift};
    y = LogAddExp(y, Pad(y, widths, {.value = -INFINITY}));
  }
  return y;
}

constexpr std::string_view kAxes = "axes keepdims noop_with_empty_axes";
constexpr std::string_view kAxis = "axis keepdims select_last_index";

constexpr Operator kOperators[] = {
    {"ArgMax", 1, 1, 1, kAxis, FindExtreme<ArgMax>},
    {"ArgMin", 1, 1, 1, kAxis, FindExtreme<ArgMin>},
    {"CumProd", 26, 2, 2, "exclusive reverse", Accumulate<CumulativeProd>,
     kSteeredBy<1>},
    {"CumSum", 11, 2, 2, "exclusive reverse", Accumulate<CumulativeSum>,
     kSteeredBy<1>},
    {"LogCumSumExp", 29, 1, 1, "axis", RoundedOnce<AccumulateLogarithms>},
    {"ReduceL1", 1, 1, 2, kAxes, Reduce<L1>, kSteeredBy<1>},
    {"ReduceL2", 1, 1, 2, kAxes, Reduce<L2>, kSteeredBy<1>},
    {"ReduceLogSum", 1, 1, 2, kAxes, Reduce<LogSum>, kSteeredBy<1>},
    {"ReduceLogSumExp", 1, 1, 2, kAxes, Reduce<LogSumExp>, kSteeredBy<1>},
    {"ReduceMax", 1, 1, 2, kAxes, Reduce<MaxOf>, kSteeredBy<1>},
    {"ReduceMean", 1, 1, 2, kAxes, Reduce<Mean>, kSteeredBy<1>},
    {"ReduceMin", 1, 1, 2, kAxes, Reduce<MinOf>, kSteeredBy<1>},
    {"ReduceProd", 1, 1, 2, kAxes, Reduce<ProductOf>, kSteeredBy<1>},
    {"ReduceSum", 1, 1, 2, kAxes, Reduce<SumOf, 13>, kSteeredBy<1>},
    {"ReduceSumSquare", 1, 1, 2, kAxes, Reduce<SumSquare>, kSteeredBy<1>},
};

}  // namespace

Family ReductionOperators() { return kOperators; }

}  // namespace strida::onnx::internal
