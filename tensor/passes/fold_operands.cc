#include <cstdint>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/composites.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/graph.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/graph/quantized.h"
#include "strida/tensor/passes/match.h"
#include "strida/tensor/passes/passes.h"
#include "strida/tensor/passes/rewrite.h"

namespace strida::graph {
namespace {

using formula::Term;

// The f16, bf16 or bytes that `x` only widens and moves; or else `x`.
Expr Narrowed(const Expr& x) {
  const auto chain = Movements(x);
  const Expr& cast = *chain.back();
  if (!Is(cast, Op::kCast) || Input(cast, 0).shape() != cast.shape()) return x;
  const DType from = Input(cast, 0).dtype();
  const bool widens = x.dtype() == DType::kI32
                          ? from == DType::kI8 || from == DType::kU8
                          : x.dtype() == DType::kF32 && IsNarrowFloat(from);
  return widens ? Replayed(chain, Input(cast, 0)) : x;
}

// `x` as it is stored. It is summed along `k_axis`.
Factor FactorOf(const Expr& x, int k_axis) {
  const auto chain = Movements(x);
  const Expr& base = *chain.back();
  if (x.dtype() != DType::kI32 || !Is(base, Op::kSubtract)) {
    return {Narrowed(x)};
  }
  const Expr bytes = Narrowed(Input(base, 0));
  if (bytes.dtype() == x.dtype() || bytes.shape() != base.shape()) return {x};
  Expr zero = Unbroadcast(Input(base, 1));
  zero = zero.shape().num_elements() == 1
             ? Reshape(zero, Dims(x.rank(), 1))
             : Unbroadcast(Replayed(chain, Input(base, 1)));
  if (zero.shape()[k_axis] != 1) return {x};
  return {Replayed(chain, bytes), std::move(zero)};
}

// The tiles that hold every matrix of `b`, or null.
const Expr* TilesBehind(const Expr& b) {
  const auto chain = Movements(b);
  const Expr& matrix = *chain.back();
  const Expr* tiles = TilesOf(matrix);
  if (tiles == nullptr || matrix.shape() != Shape{Rows(b), Columns(b)}) {
    return nullptr;
  }
  const std::optional<Layout> layout = LayoutThrough(chain);
  if (!layout || layout->offset != 0) return nullptr;
  for (int axis = 0; axis < b.rank(); ++axis) {
    const int from_end = b.rank() - axis;
    const int64_t stride = from_end == 1 ? 1 : from_end == 2 ? Columns(b) : 0;
    if (b.shape()[axis] > 1 && layout->strides[axis] != stride) return nullptr;
  }
  return tiles;
}

std::optional<Expr> FoldDense(const Expr& a, const Expr& b) {
  Factor left = FactorOf(a, a.rank() - 1);
  Factor right = FactorOf(b, b.rank() - 2);
  if ((SizeOf(left.values.dtype()) == 1) !=
      (SizeOf(right.values.dtype()) == 1)) {
    left = {a};
    right = {b};
  }
  const DType dtype = left.values.dtype();
  const Expr* tiles = TilesBehind(right.values);
  if (tiles != nullptr || SizeOf(dtype) == 1 || dtype != right.values.dtype()) {
    return FoldedProduct(left, right, tiles);
  }
  if (dtype == a.dtype()) return std::nullopt;
  return Product(left.values, right.values);
}

// The quantized rows that every matrix of `x` is, if they start a panel.
std::optional<Quantized> QuantizedRows(const Expr& x, bool is_transposed) {
  const auto chain = Movements(x);
  std::optional<Quantized> whole = QuantizedIn(*chain.back());
  if (!whole) return std::nullopt;
  const int n_axis = x.rank() - (is_transposed ? 1 : 2);
  const int k_axis = x.rank() - (is_transposed ? 2 : 1);
  const int64_t panel = backend::QuantizedMatrix::kPanel * whole->k;
  const std::optional<Layout> layout = LayoutThrough(chain);
  if (!layout || layout->offset % panel != 0 || x.shape()[k_axis] != whole->k) {
    return std::nullopt;
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t stride = axis == k_axis ? 1 : axis == n_axis ? whole->k : 0;
    if (x.shape()[axis] > 1 && layout->strides[axis] != stride) {
      return std::nullopt;
    }
  }
  whole->n = x.shape()[n_axis];
  const int64_t first = layout->offset / panel;
  const Range panels(first, first + backend::QuantizedMatrix::Panels(whole->n));
  for (Expr& part : whole->parts) {
    part = View(part, internal::SliceMap(part.shape(), {panels}));
  }
  return whole;
}

// `a` by the transpose of `b`. The kernel does any rounding of a's rows.
Expr ByQuantized(const Expr& a, const Quantized& b) {
  const auto chain = Movements(a);
  const Expr* unrounded = UnroundedOf(*chain.back());
  if (unrounded != nullptr && KeepsRows(chain)) {
    return QuantizedProduct(Replayed(chain, *unrounded), b, /*rounds_a=*/true);
  }
  return QuantizedProduct(Narrowed(a), b, /*rounds_a=*/false);
}

std::optional<Expr> FoldProduct(const Expr& a, const Expr& b) {
  if (const auto right = QuantizedRows(b, /*is_transposed=*/true)) {
    return ByQuantized(a, *right);
  }
  if (const auto left = QuantizedRows(a, /*is_transposed=*/false)) {
    return Transposed(ByQuantized(Transposed(b), *left));
  }
  return FoldDense(a, b);
}

// Whole rows or columns of a matrix that is in tiles or quantized, through any
// views that only arrange its axes.
std::optional<Expr> FoldGather(const Node& gather) {
  if (gather.inputs.size() != 2) return std::nullopt;
  const Expr& data = gather.inputs[0];
  const auto chain = Movements(data);
  const Expr& matrix = *chain.back();
  const Expr* tiles = TilesOf(matrix);
  const std::optional<Quantized> quantized = QuantizedIn(matrix);
  if (tiles == nullptr && !quantized) return std::nullopt;
  const std::optional<Layout> layout = LayoutThrough(chain);
  if (!layout || layout->offset != 0 ||
      data.shape().num_elements() != matrix.shape().num_elements()) {
    return std::nullopt;
  }
  // The row and the column of each element that is picked.
  std::optional<Term> at[2];
  bool picks_rows = false;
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
    at[side] = Term(axis == 0 ? Gather(all, {Unbroadcast(gather.inputs[1])})
                              : Reshape(all, dims));
    picks_rows |= axis == 0 && side == 0;
  }
  if (!at[0] || !at[1]) return std::nullopt;
  const Term& row = *at[0];
  const Term& column = *at[1];
  if (quantized) {
    Dims dims = row.shape().dims();
    if (!picks_rows || column.rank() != 1 || dims.back() != 1) {
      return std::nullopt;
    }
    dims.pop_back();
    return Broadcast(DequantizeRows(*quantized, Reshape(row, dims)),
                     gather.shape);
  }
  const int64_t run = tiles->shape()[4];
  const int64_t rows = tiles->shape()[2] * run;
  const int64_t columns = tiles->shape()[3];
  return Broadcast(
      Gather(*tiles, {row / rows, column / columns, row % rows / run,
                      column % columns, row % run}),
      gather.shape);
}

// Keys and values that are kept in f16 or bf16.
std::optional<Expr> FoldAttention(const Node& attention) {
  Operands inputs = attention.inputs;
  inputs[1] = Narrowed(inputs[1]);
  inputs[2] = Narrowed(inputs[2]);
  if (inputs[1].dtype() == attention.dtype ||
      inputs[1].dtype() != inputs[2].dtype()) {
    return std::nullopt;
  }
  return WithInputs(attention, std::move(inputs));
}

}  // namespace

absl::Status FoldOperands(Graph& graph) {
  return Rewrite(graph, [](const Expr& x) -> std::optional<Expr> {
    if (Is(x, Kind::kGather)) return FoldGather(Node::Of(x));
    if (Is(x, Kind::kAttention)) return FoldAttention(Node::Of(x));
    if (Is(x, Kind::kProduct)) return FoldProduct(Input(x, 0), Input(x, 1));
    return std::nullopt;
  });
}

}  // namespace strida::graph
