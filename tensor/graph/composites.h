#ifndef STRIDA_TENSOR_GRAPH_COMPOSITES_H_
#define STRIDA_TENSOR_GRAPH_COMPOSITES_H_

// The operations that passes build too, so that they are defined below ops/:
// each in a file of its own, beside its decomposition. Like the primitives they
// promote nothing, and take operands of one float dtype.

#include <cstdint>
#include <optional>

#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/node.h"

namespace strida::graph {

// Over `axis`, in [0, rank).
Expr Softmax(const Expr& x, int axis, bool logarithm);

// Over the last axis; `scale` and `bias` broadcast to that axis alone.
Expr NormalizeRows(const Expr& x, const std::optional<Expr>& scale,
                   const std::optional<Expr>& bias, double epsilon,
                   bool centered);

// See backend::AttentionKernel. The first three have its shapes, with the same
// leading axes, and at least one key. The others broadcast.
struct Attention {
  Expr query, key, value;
  std::optional<Expr> mask = {};
  std::optional<Expr> key_length = {};
  std::optional<Expr> causal_offset = {};
  double scale = 1;
  bool causal = false;
  bool nan_if_unseen = false;
  bool lowest_replaces = false;
};
Expr Attend(const Attention& attention);
// What Attend made `call` of, with the optional operands broadcast.
Attention AttentionOf(const Node& call);
// For such operands, what the softmax takes for the queries from `first` to
// `end`, as f32 or f64. A hidden key scores -infinity.
Expr AttentionScores(const Attention& attention, int64_t first, int64_t end);
// Keys or values, with zeros from key_length on.
Expr CountedRows(const Attention& attention, const Expr& x);

// The matrix of `shape` that lies in `tiles`: see backend::Tiles.
Expr Untile(const Expr& tiles, const Shape& shape);
// The tiles, if `x` is such a matrix; otherwise null.
const Expr* TilesOf(const Expr& x);

// An operand of a product as it is stored. Bytes may have a zero point: an i32
// of their rank that broadcasts to them, with an extent of 1 along k.
struct Factor {
  Expr values;
  std::optional<Expr> zero_point = {};
};
// The Product of factors that have one batch, each widened and less its zero
// point. They are any pair that backend::MatMulKernel takes. With `tiles`, the
// values of `b` are what those hold, all over the batch.
Expr FoldedProduct(const Factor& a, const Factor& b, const Expr* tiles);

// Of f32 or f64.
formula::Term ExactGelu(const formula::Term& x);
formula::Term TanhGelu(const formula::Term& x);

}  // namespace strida::graph

#endif  // STRIDA_TENSOR_GRAPH_COMPOSITES_H_
