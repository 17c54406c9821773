#ifndef STRIDA_TENSOR_GRAPH_BACKWARD_H_
#define STRIDA_TENSOR_GRAPH_BACKWARD_H_

#include <cstddef>
#include <optional>

#include "absl/types/span.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/node.h"

namespace strida::graph {

// What an operation's gradient is worked out from. A cotangent is the gradient
// of the final result by a value, and has that value's shape and dtype.
//
// A rule gives one for each input, or none where it is zero. The caller casts
// it, and sums what the input was broadcast to. Along an axis where the input
// only repeats, it may be summed already. It may be an error, which counts only
// if that input's gradient is needed.
struct Backward {
  const Node& node() const { return Node::Of(value); }
  const Expr& input(size_t index) const { return node().inputs[index]; }
  // Of a node with one result.
  const Expr& cotangent() const { return **cotangents.begin(); }
  // Whether the gradient by that input is needed.
  bool wants(size_t index) const { return wanted[index]; }

  const Expr& value;
  // Of each result up to the last that has one.
  absl::Span<const std::optional<Expr>> cotangents;
  absl::Span<const bool> wanted;
};

}  // namespace strida::graph

#endif  // STRIDA_TENSOR_GRAPH_BACKWARD_H_
