#include "strida/tensor/passes/match.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"

namespace strida::graph {
namespace {

using internal::ViewMap;

// The first element along each axis where `layout` stands still.
ViewMap FirstOfRepeats(const Layout& layout) {
  ViewMap map{.start = Dims(layout.rank())};
  Dims dims = layout.shape.dims();
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.strides[axis] == 0) dims[axis] = 1;
    map.terms.push_back({axis, axis, 1});
  }
  map.shape = std::move(dims);
  return map;
}

// Looks at no more than `budget` nodes.
Expr UnbroadcastWithin(const Expr& x, int& budget) {
  const Node& node = Node::Of(x);
  if (!x.ok() || --budget < 0) return x;
  if (node.is_constant()) return WithShape(node, Dims(x.rank(), 1));
  if (node.has_layout()) return View(x, FirstOfRepeats(node.layout()));
  if (node.kind == Kind::kView) {
    const Expr& whole = node.inputs[0];
    const Expr source = UnbroadcastWithin(whole, budget);
    ViewMap map = ViewMapOf(node);
    ViewMap compact{.start = map.start};
    Dims dims(x.rank(), 1);
    for (int axis = 0; axis < source.rank(); ++axis) {
      if (source.shape()[axis] == 1) compact.start[axis] = 0;
    }
    for (const ViewMap::Term& term : map.terms) {
      if (source.shape()[term.source_axis] == 1) continue;
      dims[term.axis] = map.shape[term.axis];
      compact.terms.push_back(term);
    }
    compact.shape = std::move(dims);
    return compact.shape == x.shape() && source.shape() == whole.shape()
               ? x
               : View(source, compact);
  }
  if (node.kind != Kind::kElementwise) return x;
  Operands inputs;
  for (const Expr& input : node.inputs) {
    inputs.push_back(Node::Of(input).is_constant()
                         ? WithShape(Node::Of(input), Dims(x.rank(), 1))
                         : UnbroadcastWithin(input, budget));
  }
  Expr compact = Elementwise(node.op, node.dtype, std::move(inputs));
  return compact.shape() == x.shape() ? x : compact;
}

}  // namespace

const Expr& SkipBroadcast(const Expr& x ABSL_ATTRIBUTE_LIFETIME_BOUND) {
  if (!Is(x, Kind::kView) && !Is(x, Kind::kReshape)) return x;
  const Expr& source = Input(x, 0);
  if (source.rank() > x.rank() ||
      BroadcastShapes(source.shape(), x.shape()).value_or(Shape()) !=
          x.shape()) {
    return x;
  }
  if (Is(x, Kind::kReshape)) return source;
  const Layout dense = Layout::Contiguous(source.shape());
  const auto broadcast = internal::BroadcastMap(source.shape(), x.shape());
  return broadcast.ok() &&
                 broadcast->Apply(dense) == ViewMapOf(Node::Of(x)).Apply(dense)
             ? source
             : x;
}

const Expr& SkipWidening(const Expr& x ABSL_ATTRIBUTE_LIFETIME_BOUND) {
  return Is(x, Op::kCast) && x.dtype() == DType::kF32 &&
                 IsNarrowFloat(Input(x, 0).dtype())
             ? Input(x, 0)
             : x;
}

absl::InlinedVector<const Expr*, 8> Movements(const Expr& x) {
  absl::InlinedVector<const Expr*, 8> chain = {&x};
  while (
      chain.size() < chain.capacity() &&
      (Is(*chain.back(), Kind::kView) || Is(*chain.back(), Kind::kReshape))) {
    chain.push_back(&Input(*chain.back(), 0));
  }
  return chain;
}

std::optional<Layout> LayoutThrough(absl::Span<const Expr* const> chain) {
  std::optional<Layout> layout = Layout::Contiguous(chain.back()->shape());
  for (size_t i = chain.size() - 1; layout && i-- > 0;) {
    const Node& node = Node::Of(*chain[i]);
    layout = node.kind == Kind::kView ? ViewMapOf(node).Apply(*layout)
                                      : layout->Reshaped(node.shape);
  }
  return layout;
}

bool KeepsRows(absl::Span<const Expr* const> chain) {
  const Expr& source = *chain.back();
  const int64_t length = chain.front()->shape().dims().back();
  if (source.rank() == 0 || source.shape().dims().back() != length)
    return false;
  const std::optional<Layout> layout = LayoutThrough(chain);
  const auto starts_row = [&](int64_t step) { return step % length == 0; };
  return layout && layout->strides.back() == 1 && starts_row(layout->offset) &&
         std::all_of(layout->strides.begin(), layout->strides.end() - 1,
                     starts_row);
}

Expr Replayed(absl::Span<const Expr* const> chain, Expr x) {
  for (size_t i = chain.size() - 1; i-- > 0;) {
    const Node& node = Node::Of(*chain[i]);
    x = node.kind == Kind::kView ? View(x, ViewMapOf(node))
                                 : Reshape(x, node.shape);
  }
  return x;
}

const Node* NumberIn(const Expr& x) {
  const Node& node = Node::Of(SkipWidening(
      Is(x, Kind::kView) || Is(x, Kind::kReshape) ? Input(x, 0) : x));
  return node.is_constant() && IsFloat(node.dtype) && !IsStorageOnly(node.dtype)
             ? &node
             : nullptr;
}

std::optional<WithNumber> SplitNumber(const Expr& x, Op op) {
  if (!Is(x, op)) return std::nullopt;
  for (const int side : {1, 0}) {
    const Expr& rest = Input(x, 1 - side);
    const Node* number = NumberIn(Input(x, side));
    if (number != nullptr && rest.shape() == x.shape()) {
      return WithNumber{rest, *number};
    }
  }
  return std::nullopt;
}

Expr Unbroadcast(const Expr& x) {
  int budget = 32;
  return UnbroadcastWithin(x, budget);
}

}  // namespace strida::graph
