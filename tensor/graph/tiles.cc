#include <cstdint>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/composites.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"

namespace strida::graph {
namespace {

Expr DecomposeUntile(const Node& call) {
  const Expr& tiles = call.inputs[0];
  const Shape& shape = tiles.shape();
  const Expr padded =
      Reshape(View(tiles, internal::PermuteMap(shape, {0, 2, 1, 3})),
              {shape[0] * shape[2], shape[1] * shape[3]});
  return View(padded,
              internal::SliceMap(padded.shape(), {Range(0, call.shape[0]),
                                                  Range(0, call.shape[1])}));
}

Expr DecomposeProduct(const Node& call) {
  const Expr& a = call.inputs[0];
  return Product(
      a, Untile(call.inputs[1], {Columns(a), call.shape.dims().back()}));
}

constexpr Operation kUntile = {"Prepack", DecomposeUntile};
constexpr Operation kTiledProduct = {"MatMul", DecomposeProduct};

}  // namespace

Expr Untile(const Expr& tiles, const Shape& shape) {
  return MakeCall(kUntile, Kind::kCall, tiles.dtype(), shape, {tiles});
}

const Expr* TilesOf(const Expr& x) {
  const Node& node = Node::Of(x);
  return node.operation == &kUntile ? node.inputs.data() : nullptr;
}

Expr TiledProduct(const Expr& a, const Expr& tiles, int64_t columns) {
  return MakeCall(kTiledProduct, Kind::kTiledProduct,
                  internal::ComputeDType(a.dtype()),
                  Stacked(Batch(a), Rows(a), columns), {a, tiles});
}

}  // namespace strida::graph
