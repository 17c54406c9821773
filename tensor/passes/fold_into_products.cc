#include <optional>

#include "absl/status/status.h"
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

}  // namespace

absl::Status FoldIntoProducts(Graph& graph) {
  return Rewrite(graph, [](const Expr& x) -> std::optional<Expr> {
    if (!Is(x, Kind::kProduct)) return std::nullopt;
    std::optional<Expr> tiled = FoldTiles(Input(x, 0), Input(x, 1));
    return tiled ? tiled : FoldWidening(Input(x, 0), Input(x, 1));
  });
}

}  // namespace strida::graph
