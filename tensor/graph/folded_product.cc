#include <cstdint>
#include <utility>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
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
      Reshape(View(tiles, internal::PermuteMap(shape, {0, 2, 4, 1, 3})),
              {shape[0] * shape[2] * shape[4], shape[1] * shape[3]});
  return View(padded,
              internal::SliceMap(padded.shape(), {Range(0, call.shape[0]),
                                                  Range(0, call.shape[1])}));
}

Expr DecomposeProduct(const Node& call) {
  const auto folded = call.Get<FoldedProductAttributes>();
  Expr a = call.inputs[0];
  Expr b = call.inputs[1];
  if (folded.tiled) b = Untile(b, {Columns(a), call.shape.dims().back()});
  if (a.dtype() != b.dtype() || IsInteger(a.dtype())) {
    a = Convert(a, call.dtype);
    b = Convert(b, call.dtype);
  }
  if (folded.has_a_zero) a = Apply(Op::kSubtract, a, call.inputs[2]);
  if (folded.has_b_zero) b = Apply(Op::kSubtract, b, call.inputs.back());
  return Product(a, b);
}

constexpr Operation kUntile = {"Prepack", DecomposeUntile};
constexpr Operation kFoldedProduct = {"MatMul", DecomposeProduct};

}  // namespace

Expr Untile(const Expr& tiles, const Shape& shape) {
  return MakeCall(kUntile, Kind::kFoldable, tiles.dtype(), shape, {tiles});
}

const Expr* TilesOf(const Expr& x) {
  const Node& node = Node::Of(x);
  return node.operation == &kUntile ? node.inputs.data() : nullptr;
}

Expr FoldedProduct(const Factor& a, const Factor& b, const Expr* tiles) {
  Operands inputs = {a.values, tiles != nullptr ? *tiles : b.values};
  if (a.zero_point) inputs.push_back(*a.zero_point);
  if (b.zero_point) inputs.push_back(*b.zero_point);
  const DType dtype = a.values.dtype();
  return MakeCall(
      kFoldedProduct, Kind::kFoldedProduct,
      SizeOf(dtype) == 1 ? DType::kI32 : internal::ComputeDType(dtype),
      Stacked(Batch(a.values), Rows(a.values), Columns(b.values)),
      std::move(inputs),
      Encode(FoldedProductAttributes{tiles != nullptr, a.zero_point.has_value(),
                                     b.zero_point.has_value()}));
}

}  // namespace strida::graph
