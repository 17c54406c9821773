// MaxPool and AvgPool of convolution.h.

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tensor/core/axes.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/convolution.h"
#include "strida/tensor/ops/creation.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/real_math.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/internal/windows.h"
#include "strida/tensor/ops/manipulation.h"

namespace strida {
namespace {

using formula::Op;
using graph::Reduction;
using internal::AxisRange;
using internal::Cast;
using internal::Chain;
using internal::CountAlong;
using internal::Extents;
using internal::FloatDType;
using internal::Operation;
using internal::RealDType;
using internal::WideDType;
using internal::Widen;
using internal::Windows;

// Up to this many taps are faster as one elementwise kernel than as a reduction
// over such short axes.
constexpr int64_t kMaxUnrolledTaps = 12;

absl::StatusOr<Windows> PoolWindows(const Expr& x, const Integers& window,
                                    const PoolOptions& options) {
  return Windows::Make(
      x, window, options.stride.values().empty() ? window : options.stride,
      options.dilation, options.padding, options.padding_after);
}

// `windows` with the further padding that ceil_mode's last window hangs over.
Windows WithOverhang(Windows windows, const Expr& x) {
  for (int axis = 0; axis < windows.rank(); ++axis) {
    const int64_t end = windows.before[axis] + x.shape()[axis + 2];
    const int64_t room = end + windows.after[axis] - windows.span(axis);
    const int64_t stride = windows.stride[axis];
    const int64_t last_start = (room + stride - 1) / stride * stride;
    if (room + stride > 0 && last_start < end)
      windows.after[axis] += last_start - room;
  }
  return windows;
}

// The sum of each window of `padded`, in its WideDType, or the maximum, in that
// or its own.
Expr Pool(Reduction reduction, const Windows& windows, const Expr& padded) {
  const Expr unfolded = windows.Unfold(padded);
  STRIDA_RETURN_IF_ERROR(unfolded.status());
  const Dims axes = AxisRange(padded.rank(), unfolded.rank());
  const int64_t taps = CountAlong(unfolded, axes);
  if (taps > kMaxUnrolledTaps)
    return graph::Reduce(reduction, Widen(unfolded), axes);
  const Op op = reduction == Reduction::kSum ? Op::kAdd : Op::kMaximum;
  Expr result;
  for (int64_t tap = 0; tap < taps; ++tap) {
    std::vector<Index> indices(unfolded.rank(), kAll);
    int64_t rest = tap;
    for (const int64_t axis : axes) {
      indices[axis] = rest % unfolded.shape()[axis];
      rest /= unfolded.shape()[axis];
    }
    Expr element = Slice(unfolded, indices);
    if (op == Op::kAdd || !IsInteger(element.dtype())) element = Widen(element);
    result = tap == 0 ? element : graph::Apply(op, result, element);
  }
  return result;
}

// What `windows` do along one axis, leaving the others as they are.
Windows AlongAxis(const Windows& windows, int axis) {
  const auto only = [&](const Dims& values, int64_t elsewhere) {
    Dims result(values.size(), elsewhere);
    result[axis] = values[axis];
    return result;
  };
  return {only(windows.size, 1), only(windows.stride, 1),
          only(windows.dilation, 1), only(windows.before, 0),
          only(windows.after, 0)};
}

// How many elements each window of `reach`, an overhanging `windows`, averages.
Expr Divisors(const Expr& x, DType dtype, const Windows& windows,
              const Windows& reach, bool count_padding) {
  Expr counted = Ones(Extents(x, AxisRange(2, x.rank())), dtype, x.device());
  Windows rest = reach;
  if (count_padding) {
    counted = windows.Padded(counted, 1);
    for (int axis = 0; axis < rest.rank(); ++axis) {
      rest.before[axis] = 0;
      rest.after[axis] -= windows.after[axis];
    }
  }
  if (Chain({rest.before, rest.after}) == Dims(2 * rest.rank(), 0)) {
    double taps = 1;
    for (const int64_t size : rest.size) taps *= static_cast<double>(size);
    return taps;
  }
  return Pool(Reduction::kSum, rest, rest.Padded(counted, 0));
}

Expr DecomposeMaxPool(const graph::Node& call) {
  const auto windows = call.Get<Windows>();
  // Casting saturates, so this is the least integer too.
  const Scalar lowest = call.dtype == DType::kBool ? 0 : -formula::kInfinity;
  const auto pool = [&](const Windows& w, const Expr& y) {
    return Cast(Pool(Reduction::kMaximum, w, w.Padded(y, lowest)), call.dtype);
  };
  Expr result = call.inputs[0];
  if (SizeOf(call.dtype) > 1) return pool(windows, result);
  // Gathering a tap of bytes costs more than storing a pass over one axis.
  for (int axis = 0; axis < windows.rank(); ++axis) {
    result = pool(AlongAxis(windows, axis), result);
  }
  return result;
}

constexpr graph::Operation kMaxPool = {"MaxPool", DecomposeMaxPool};

}  // namespace

Expr MaxPool(const Expr& x, const Integers& window,
             const PoolOptions& options) {
  return Operation("MaxPool", {x}, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const DType dtype, RealDType({x}));
    STRIDA_ASSIGN_OR_RETURN(Windows windows, PoolWindows(x, window, options));
    if (options.ceil_mode) windows = WithOverhang(windows, x);
    STRIDA_ASSIGN_OR_RETURN(const Dims counts, windows.Count(x));
    return graph::MakeCall(kMaxPool, graph::Kind::kCall, dtype,
                           Chain({Extents(x, {0, 1}), counts}), {x},
                           graph::Encode(windows));
  });
}

Expr AvgPool(const Expr& x, const Integers& window,
             const PoolOptions& options) {
  return Operation("AvgPool", {x}, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const DType dtype, FloatDType({x}));
    STRIDA_ASSIGN_OR_RETURN(const Windows windows,
                            PoolWindows(x, window, options));
    const Windows reach =
        options.ceil_mode ? WithOverhang(windows, x) : windows;
    STRIDA_RETURN_IF_ERROR(reach.Count(x).status());
    const Expr sums =
        Pool(Reduction::kSum, reach, reach.Padded(Cast(x, dtype), 0));
    return Cast(sums / Divisors(x, WideDType(dtype), windows, reach,
                                options.count_include_pad),
                dtype);
  });
}

}  // namespace strida
