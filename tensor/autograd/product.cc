#include <cmath>
#include <tuple>
#include <utility>

#include "strida/tensor/autograd/pieces.h"
#include "strida/tensor/autograd/rules.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/backward.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"

namespace strida::autograd {
namespace {

using graph::Columns;
using graph::Rows;
using graph::Transposed;
using internal::Chain;

// left @ right, as the cotangent of `factor`. It lies as the factor does, so
// that an update reads both in order. Where one matrix serves a whole batch,
// the batch is more of the sum: there is never a matrix for each.
Expr ProductFor(const Expr& factor, Expr left, Expr right) {
  const Layout layout = LayoutOf(factor);
  const int rank = factor.rank() - 2;
  const bool is_transposed =
      std::abs(layout.strides[rank]) < std::abs(layout.strides[rank + 1]);
  if (is_transposed)
    std::tie(left, right) = std::pair(Transposed(right), Transposed(left));
  Dims kept, shared;
  Dims dims =
      graph::Stacked(graph::Batch(left), Rows(left), Columns(right)).dims();
  for (int axis = 0; axis < rank; ++axis) {
    const bool is_shared = dims[axis] > 1 && layout.strides[axis] == 0;
    (is_shared ? shared : kept).push_back(axis);
    if (is_shared) dims[axis] = 1;
  }
  if (!shared.empty()) {
    const Shape batch = internal::Extents(left, kept);
    const auto stacked = [&](const Expr& x) {
      return graph::Reshape(
          internal::Arrange(x, Chain({kept, shared, {rank, rank + 1}})),
          graph::Stacked(batch, -1, Columns(x)));
    };
    left = Transposed(stacked(Transposed(left)));
    right = stacked(right);
  }
  const Expr product = graph::Reshape(
      internal::Cast(graph::Product(left, right), factor.dtype()), dims);
  return is_transposed ? Transposed(product) : product;
}

}  // namespace

Cotangents OfProduct(const Backward& backward) {
  const Expr& a = backward.input(0);
  const Expr& b = backward.input(1);
  const Expr g = internal::Cast(backward.cotangent(), a.dtype());
  return {ProductFor(a, g, Transposed(b)), ProductFor(b, Transposed(a), g)};
}

}  // namespace strida::autograd
