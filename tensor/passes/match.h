#ifndef STRIDA_TENSOR_PASSES_MATCH_H_
#define STRIDA_TENSOR_PASSES_MATCH_H_

// What rules share to look at a graph. The references are into `x`.

#include <optional>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"

namespace strida::graph {

inline bool AreSame(const Expr& a, const Expr& b) {
  return &Node::Of(a) == &Node::Of(b);
}
inline bool Is(const Expr& x, Kind kind) { return Node::Of(x).kind == kind; }
inline bool Is(const Expr& x, Op op) { return Node::Of(x).Is(op); }
inline const Expr& Input(const Expr& x, int i) { return Node::Of(x).inputs[i]; }
inline bool IsUsedOnce(const Expr& x) { return Node::Of(x).notes.uses == 1; }

// What `x` broadcasts, by NumPy's rule; `x` itself if it is no such view.
const Expr& SkipBroadcast(const Expr& x);
// What `x` casts to f32 from f16 or bf16; `x` itself if it is no such cast.
const Expr& SkipWidening(const Expr& x);

// `x`, and each value below it for as long as they are views and reshapes, up
// to a few.
absl::InlinedVector<const Expr*, 8> Movements(const Expr& x);
// The layout of the first of such a chain, if the last is dense and strides
// can express it.
std::optional<Layout> LayoutThrough(absl::Span<const Expr* const> chain);
// Whether each row of the first of such a chain is a whole row of the last.
bool KeepsRows(absl::Span<const Expr* const> chain);
// What such a chain does, done to `x` in place of its last.
Expr Replayed(absl::Span<const Expr* const> chain, Expr x);

// The kScalar or kLiteral that every element of `x`, a float, equals; or null.
const Node* NumberIn(const Expr& x);

// `x` as `rest` times or plus a number, for Op::kMultiply or Op::kAdd.
struct WithNumber {
  const Expr& rest;
  const Node& number;
};
std::optional<WithNumber> SplitNumber(const Expr& x, Op op);

// `x` with an extent of 1 along the axes where it can be seen to repeat.
Expr Unbroadcast(const Expr& x);

}  // namespace strida::graph

#endif  // STRIDA_TENSOR_PASSES_MATCH_H_
