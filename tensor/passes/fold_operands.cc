#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/composites.h"
#include "strida/tensor/graph/graph.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/passes/match.h"
#include "strida/tensor/passes/passes.h"
#include "strida/tensor/passes/rewrite.h"

namespace strida::graph {
namespace {

std::optional<Expr> FoldTiles(const Expr& a, const Expr& b) {
  const Expr& matrix = SkipBroadcast(b);
  const Expr* tiles = TilesOf(matrix);
  if (tiles == nullptr || matrix.shape() != Shape{Rows(b), Columns(b)}) {
    return std::nullopt;
  }
  return TiledProduct(a, *tiles, Columns(b));
}

// A product of f16 or bf16 is summed in f32, so it needs no wide copies.
std::optional<Expr> FoldWidening(const Expr& a, const Expr& b) {
  const Expr& left = SkipWidening(SkipBroadcast(a));
  const Expr& right = SkipWidening(SkipBroadcast(b));
  if (left.dtype() == a.dtype() || left.dtype() != right.dtype()) {
    return std::nullopt;
  }
  return Product(Broadcast(left, a.shape()), Broadcast(right, b.shape()));
}

// Whole rows or columns of a matrix in tiles, through any views that only
// arrange its axes.
std::optional<Expr> GatherFromTiles(const Node& gather) {
  if (gather.inputs.size() != 2) return std::nullopt;
  const Expr& data = gather.inputs[0];
  const absl::InlinedVector<const Expr*, 8> chain = Movements(data);
  const Expr& matrix = *chain.back();
  const Expr* tiles = TilesOf(matrix);
  if (tiles == nullptr) return std::nullopt;
  const std::optional<Layout> layout = LayoutThrough(chain);
  if (!layout || layout->offset != 0 ||
      data.shape().num_elements() != matrix.shape().num_elements()) {
    return std::nullopt;
  }
  // The row and the column of each element that is picked.
  std::optional<Expr> at[2];
  for (int axis = 0; axis < data.rank(); ++axis) {
    const int64_t extent = data.shape()[axis];
    if (extent == 1 && axis > 0) continue;
    const int side = layout->strides[axis] == 1 ? 1 : 0;
    if (extent != matrix.shape()[side] || extent > INT32_MAX || at[side] ||
        (side == 0 && layout->strides[axis] != Columns(matrix))) {
      return std::nullopt;
    }
    const Expr all = Iota(extent, DType::kI32, {});
    Dims dims(data.rank() - axis, 1);
    dims[0] = extent;
    // Gathering from those checks the indices, and counts negative ones back.
    at[side] = axis == 0 ? Gather(all, {Unbroadcast(gather.inputs[1])})
                         : Reshape(all, dims);
  }
  if (!at[0] || !at[1]) return std::nullopt;
  const auto part = [&](Op op, int side) {
    return Apply(op, *at[side],
                 Constant(tiles->shape()[2 + side], DType::kI32));
  };
  return Broadcast(
      Gather(*tiles, {part(Op::kDivide, 0), part(Op::kDivide, 1),
                      part(Op::kRemainder, 0), part(Op::kRemainder, 1)}),
      gather.shape);
}

}  // namespace

absl::Status FoldOperands(Graph& graph) {
  return Rewrite(graph, [](const Expr& x) -> std::optional<Expr> {
    if (Is(x, Kind::kGather)) return GatherFromTiles(Node::Of(x));
    if (!Is(x, Kind::kProduct)) return std::nullopt;
    std::optional<Expr> tiled = FoldTiles(Input(x, 0), Input(x, 1));
    return tiled ? tiled : FoldWidening(Input(x, 0), Input(x, 1));
  });
}

}  // namespace strida::graph
