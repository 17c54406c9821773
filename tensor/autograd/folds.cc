// The gradients of reductions and scans. None divides by an element, so they
// hold at zeros, and so do their own gradients.

#include <cstdint>

#include "strida/tensor/autograd/rules.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/backward.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/logic.h"
#include "strida/tensor/ops/manipulation.h"
#include "strida/tensor/ops/reduction.h"

namespace strida::autograd {
namespace {

using graph::Reduction;
using internal::Bordered;
using internal::SliceAxis;

// The product of the elements before each one.
Expr ProductBefore(const Expr& x, int axis) {
  return Bordered(
      graph::Scan(Reduction::kProduct, SliceAxis(x, axis, Range({}, -1)), axis),
      axis, 1, 0, 1);
}

// The product of all the others along `axes`.
Expr ProductOfOthers(const Expr& x, const Dims& axes) {
  const auto count = static_cast<int>(axes.size());
  const Dims front = internal::AxisRange(0, count);
  const Expr moved = MoveAxis(x, axes, front);
  const Expr lines = graph::Reshape(moved, {internal::CountAlong(x, axes), -1});
  const Expr others =
      ProductBefore(lines, 0) * Flip(ProductBefore(Flip(lines, 0), 0), 0);
  return MoveAxis(graph::Reshape(others, moved.shape()), front, axes);
}

}  // namespace

Cotangents OfReduce(const Backward& backward) {
  const auto [reduction, axes] = backward.node().Get<graph::ReduceAttributes>();
  const Expr& x = backward.input(0);
  const Expr g = ExpandDims(backward.cotangent(), axes);
  if (reduction == Reduction::kSum) return {graph::Broadcast(g, x.shape())};
  if (reduction == Reduction::kProduct) return {g * ProductOfOthers(x, axes)};
  // Ties share equally, and a NaN, which equals nothing, gives NaN.
  const Expr wins = x == ExpandDims(backward.value, axes);
  return {wins * (g / Sum(wins, axes, /*keepdims=*/true, g.dtype()))};
}

Cotangents OfScan(const Backward& backward) {
  const auto scan = backward.node().Get<graph::ScanAttributes>();
  const int axis = scan.axis;
  Expr g = backward.cotangent();
  if (scan.reduction == Reduction::kSum) {
    return {Flip(graph::Scan(Reduction::kSum, Flip(g, axis), axis), axis)};
  }
  if (scan.reduction != Reduction::kProduct) {
    return {Expr(NoGradient("a running extreme"))};
  }
  // Solves h[i] = g[i] + x[i + 1] * h[i + 1] by doubling the reach of each
  // term.
  const auto later = [&](const Expr& y, int64_t steps) {
    return Bordered(SliceAxis(y, axis, Range(steps, {})), axis, 0, steps, 0);
  };
  Expr factors = later(backward.input(0), 1);
  for (int64_t reach = 1; reach < g.shape()[axis]; reach *= 2) {
    g = g + factors * later(g, reach);
    factors = factors * later(factors, reach);
  }
  return {g * Bordered(SliceAxis(backward.value, axis, Range({}, -1)), axis, 1,
                       0, 1)};
}

}  // namespace strida::autograd
