#include "strida/tensor/ops/convolution.h"

#include <cstdint>

#include "strida/tensor/autograd/convolution_weights.h"
#include "strida/tensor/autograd/rules.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/backward.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/internal/windows.h"
#include "strida/tensor/ops/manipulation.h"

namespace strida::autograd {
namespace {

using internal::AxisRange;
using internal::Chain;
using internal::Windows;

Expr InputGradient(const Expr& g, const Expr& weights, int64_t groups,
                   const Windows& windows, const Shape& input) {
  Dims before, after, uncovered;
  bool is_convolution = true;
  for (int axis = 0; axis < windows.rank(); ++axis) {
    const int64_t span = windows.span(axis);
    before.push_back(span - 1 - windows.before[axis]);
    after.push_back(span - 1 - windows.after[axis]);
    uncovered.push_back(
        (windows.before[axis] + input[axis + 2] + windows.after[axis] - span) %
        windows.stride[axis]);
    is_convolution &=
        windows.stride[axis] == 1 && before.back() >= 0 && after.back() >= 0;
  }
  if (!is_convolution) {
    return ConvTranspose(g, weights,
                         {.stride = windows.stride,
                          .padding = windows.before,
                          .padding_after = windows.after,
                          .dilation = windows.dilation,
                          .groups = groups},
                         uncovered);
  }
  // The forward kernels do this one, with the filters turned round.
  const int64_t filters = weights.shape()[0] / groups;
  const Expr turned = SwapAxes(
      Flip(
          graph::Reshape(weights, Chain({{groups, filters, -1}, windows.size})),
          AxisRange(3, weights.rank() + 1)),
      1, 2);
  return Conv(g, graph::Reshape(turned, Chain({{-1, filters}, windows.size})),
              {.padding = before,
               .padding_after = after,
               .dilation = windows.dilation,
               .groups = groups});
}

}  // namespace

Cotangents OfConvolution(const Backward& backward) {
  const auto given = backward.node().Get<graph::ConvolutionAttributes>();
  const Expr& x = backward.input(0);
  const Expr& weights = backward.input(1);
  const Expr& g = backward.cotangent();
  const Windows windows = {internal::Extents(weights, AxisRange(2, x.rank())),
                           given.stride, given.dilation, given.before,
                           given.after};
  Cotangents cotangents(2);
  if (backward.wants(0)) {
    cotangents[0] = InputGradient(internal::Cast(g, x.dtype()), weights,
                                  given.groups, windows, x.shape());
  }
  if (backward.wants(1)) {
    cotangents[1] =
        WeightGradient(internal::Widen(x), g, given.groups, windows);
  }
  return cotangents;
}

}  // namespace strida::autograd
