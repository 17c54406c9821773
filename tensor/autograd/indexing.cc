// The gradients of what moves elements by indices.

#include "strida/tensor/ops/indexing.h"

#include "absl/types/span.h"
#include "strida/tensor/autograd/rules.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/backward.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/creation.h"
#include "strida/tensor/ops/dtypes.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/logic.h"
#include "strida/tensor/ops/sorting.h"

namespace strida::autograd {

using graph::Combine;
using internal::Widen;

Cotangents OfGather(const Backward& backward) {
  const Expr g = Widen(backward.cotangent());
  return {graph::Scatter(
      graph::FilledLike(0, g.dtype(), backward.input(0).shape(), {g}),
      absl::MakeConstSpan(backward.node().inputs).subspan(1), g,
      Combine::kAdd)};
}

Cotangents OfScatter(const Backward& backward) {
  const Expr& g = backward.cotangent();
  const Expr& target = backward.input(0);
  const Expr& updates = backward.input(1);
  const auto indices = absl::MakeConstSpan(backward.node().inputs).subspan(2);
  const auto at_updates = [&](const Expr& x) {
    return graph::Gather(graph::Broadcast(x, target.shape()), indices);
  };
  const auto combined = [&](const Expr& x, const Expr& y, Combine how) {
    return graph::Scatter(x, indices, AsType(y, x.dtype()), how);
  };
  switch (backward.node().Get<graph::ScatterAttributes>().combine) {
    case Combine::kAdd:
      return {g, at_updates(g)};
    case Combine::kReplace: {
      // Of the updates to one element, only the last is in the result.
      const Expr numbers = graph::Reshape(
          internal::Positions(updates.shape().num_elements(), g.device()),
          updates.shape());
      const Expr winners =
          combined(ZerosLike(g, DType::kI64), numbers, Combine::kReplace);
      return {combined(g, ZerosLike(updates), Combine::kReplace),
              Where(at_updates(winners) == numbers, at_updates(g), 0)};
    }
    case Combine::kMultiply: {
      const Expr is_zero = updates == 0;
      const Expr factors = Where(is_zero, 1, updates);
      const Expr zeros = combined(ZerosLike(g), is_zero, Combine::kAdd);
      const Expr rest = g * combined(target, factors, Combine::kMultiply);
      return {
          combined(g, updates, Combine::kMultiply),
          Where(at_updates(zeros) > is_zero, 0, at_updates(rest) / factors)};
    }
    case Combine::kMinimum:
    case Combine::kMaximum: {
      const Expr stays = target == backward.value;
      const Expr wins = updates == at_updates(backward.value);
      const Expr share =
          g / combined(AsType(stays, g.dtype()), wins, Combine::kAdd);
      return {Where(stays, share, 0), Where(wins, at_updates(share), 0)};
    }
  }
  return {Expr(NoGradient("Scatter"))};
}

Cotangents OfSort(const Backward& backward) {
  const auto sort = backward.node().Get<graph::SortAttributes>();
  const Expr& g = backward.cotangent();
  return {PutAlongAxis(ZerosLike(g),
                       ArgSort(backward.input(0), sort.axis, sort.descending),
                       g, sort.axis)};
}

}  // namespace strida::autograd
