// Attention keeps no weights for its gradient, which finds them again for a
// block of queries at a time. So memory grows with the length, not its square.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "strida/tensor/autograd/pieces.h"
#include "strida/tensor/autograd/rules.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/backward.h"
#include "strida/tensor/graph/composites.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/logic.h"
#include "strida/tensor/ops/reduction.h"

namespace strida::autograd {
namespace {

using graph::Product;
using graph::Rows;
using graph::Transposed;
using internal::Widen;

// A block has at least so many queries, and more while it has this few scores.
constexpr int64_t kLeastQueries = 128;
constexpr int64_t kMostScores = int64_t{1} << 20;

Expr Weights(const graph::Attention& attention, int64_t first, int64_t end) {
  const Expr scores = graph::AttentionScores(attention, first, end);
  const int axis = scores.rank() - 1;
  if (!attention.mask && !attention.key_length && !attention.causal_offset) {
    return graph::Softmax(scores, axis, /*logarithm=*/false);
  }
  const Expr sees_none = Max(scores, axis, /*keepdims=*/true) == -INFINITY;
  return Where(
      sees_none, 0,
      graph::Softmax(Where(sees_none, 0, scores), axis, /*logarithm=*/false));
}

}  // namespace

Cotangents OfAttention(const Backward& backward) {
  const graph::Attention attention = graph::AttentionOf(backward.node());
  const Expr query = Widen(attention.query);
  const Expr key = graph::CountedRows(attention, Widen(attention.key));
  const Expr value = graph::CountedRows(attention, Widen(attention.value));
  const Expr g = Widen(backward.cotangent());
  const Expr mean = Sum(g * Widen(backward.value), -1, /*keepdims=*/true);
  const int axis = query.rank() - 2;
  const int64_t block =
      std::max(kLeastQueries,
               kMostScores / graph::Batch(key).num_elements() / Rows(key));
  // The axes along which the mask repeats are summed block by block.
  Dims repeated;
  const Layout mask = LayoutOf(attention.mask.value_or(g));
  for (int i = 0; i < mask.rank(); ++i) {
    if (mask.strides[i] == 0 && mask.shape[i] > 1) repeated.push_back(i);
  }
  std::vector<Expr> by_query, by_mask;
  Expr by_key, by_value;
  for (int64_t first = 0; first < Rows(query); first += block) {
    const int64_t end = std::min(first + block, Rows(query));
    const auto rows = [&](const Expr& x) {
      return internal::SliceAxis(x, axis, Range(first, end));
    };
    const auto add = [&](Expr& sum, const Expr& term) {
      sum = first == 0 ? term : sum + term;
    };
    const Expr weights = Weights(attention, first, end);
    const Expr scores =
        (Product(rows(g), Transposed(value)) - rows(mean)) * weights;
    by_mask.push_back(Sum(scores, repeated, /*keepdims=*/true));
    by_query.push_back(Product(scores, key) * attention.scale);
    add(by_key, Product(Transposed(scores), rows(query)));
    add(by_value, Product(Transposed(weights), rows(g)));
  }
  Cotangents cotangents = {graph::Join(by_query, axis),
                           by_key * attention.scale, by_value};
  if (attention.mask) {
    const Expr blocks = graph::Join(by_mask, axis);
    cotangents.emplace_back(mask.strides[axis] == 0
                                ? Sum(blocks, axis, /*keepdims=*/true)
                                : blocks);
  }
  return cotangents;
}

}  // namespace strida::autograd
