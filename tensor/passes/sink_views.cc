#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/graph.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/passes/match.h"
#include "strida/tensor/passes/passes.h"
#include "strida/tensor/passes/rewrite.h"

namespace strida::graph {
namespace {

bool IsMovement(const Node& node) {
  return node.kind == Kind::kView || node.kind == Kind::kReshape;
}

// What `movement` does, done to `x`.
Expr Moved(const Node& movement, const Expr& x) {
  return movement.kind == Kind::kView ? View(x, ViewMapOf(movement))
                                      : Reshape(x, movement.shape);
}

// `x`, a small tree of constants, computed at another shape.
Expr Recomputed(const Expr& x, const Shape& shape) {
  const Node& node = Node::Of(x);
  if (node.is_constant()) return WithShape(node, shape);
  Operands inputs;
  for (const Expr& input : node.inputs) {
    inputs.push_back(Node::Of(input).is_constant() ? input
                                                   : Recomputed(input, shape));
  }
  return MakeElementwise(node.op, node.dtype, shape, std::move(inputs));
}

// A movement of a leaf is a leaf, and one of constants is those constants.
std::optional<Expr> IntoSource(const Node& movement) {
  const Expr& x = movement.inputs[0];
  const Node& source = Node::Of(x);
  if (source.constant_size != 0) return Recomputed(x, movement.shape);
  if (source.has_layout() ||
      (source.kind == Kind::kReshape && movement.kind == Kind::kReshape)) {
    return Moved(movement, x);
  }
  return std::nullopt;
}

// The cast of a leaf moves above a movement, where it fuses with an elementwise
// user: repeating it costs less than a kernel of its own.
std::optional<Expr> CastOfMoved(const Expr& x) {
  const Node& movement = Node::Of(x);
  if (!IsMovement(movement)) return std::nullopt;
  const Node& cast = Node::Of(movement.inputs[0]);
  if (!cast.is_cast_of_leaf()) return std::nullopt;
  const Expr moved = Moved(movement, cast.inputs[0]);
  if (!Node::Of(moved).has_layout()) return std::nullopt;
  return MakeElementwise(Op::kCast, cast.dtype, movement.shape, {moved});
}

// The shape of a product that one of `inputs` reshapes, if the others take that
// shape at no cost; or else null. Working in it lets the work fuse with the
// product, which a reshape in between would prevent.
const Shape* ShapeOfReshapedProduct(absl::Span<const Expr> inputs) {
  const Shape* shape = nullptr;
  for (const Expr& input : inputs) {
    const Node& node = Node::Of(input);
    if (node.kind == Kind::kReshape &&
        Node::Of(node.inputs[0]).follows_product) {
      shape = &node.inputs[0].shape();
    }
  }
  if (shape == nullptr) return nullptr;
  for (const Expr& input : inputs) {
    const Node& node = Node::Of(input);
    const bool is_free =
        node.constant_size != 0 ||
        (node.kind == Kind::kReshape && node.inputs[0].shape() == *shape) ||
        (node.kind == Kind::kTensor && node.layout().Reshaped(*shape));
    if (!is_free) return nullptr;
  }
  return shape;
}

// A cast to fewer bits moves below a reshape, into the kernel that computes its
// input.
std::optional<Expr> NarrowedBeforeReshape(const Node& node) {
  const Expr& input = node.inputs[0];
  if (!node.Is(Op::kCast) || SizeOf(node.dtype) >= SizeOf(input.dtype()) ||
      !Is(input, Kind::kReshape) || !Is(Input(input, 0), Kind::kElementwise)) {
    return std::nullopt;
  }
  const Expr& source = Input(input, 0);
  return Reshape(
      MakeElementwise(Op::kCast, node.dtype, source.shape(), {source}),
      node.shape);
}

std::optional<Expr> BelowElementwise(const Node& node) {
  const auto moves = [](const Expr& x) { return IsMovement(Node::Of(x)); };
  if (absl::c_none_of(node.inputs, moves)) return std::nullopt;
  Operands inputs = node.inputs;
  bool changed = false;
  for (Expr& input : inputs) {
    if (std::optional<Expr> cast = CastOfMoved(input)) {
      input = *std::move(cast);
      changed = true;
    }
  }
  const Shape* product_shape = ShapeOfReshapedProduct(inputs);
  if (product_shape == nullptr) {
    if (!changed) return NarrowedBeforeReshape(node);
    return WithInputs(node, std::move(inputs));
  }
  const Shape shape = *product_shape;
  for (Expr& input : inputs) {
    if (Node::Of(input).is_constant()) continue;
    input = Node::Of(input).constant_size != 0 ? Recomputed(input, shape)
                                               : Reshape(input, shape);
  }
  return Reshape(MakeElementwise(node.op, node.dtype, shape, std::move(inputs)),
                 node.shape);
}

}  // namespace

absl::Status SinkViews(Graph& graph) {
  return Rewrite(graph, [](const Expr& x) -> std::optional<Expr> {
    const Node& node = Node::Of(x);
    if (IsMovement(node)) return IntoSource(node);
    if (node.kind == Kind::kElementwise) return BelowElementwise(node);
    return std::nullopt;
  });
}

}  // namespace strida::graph
