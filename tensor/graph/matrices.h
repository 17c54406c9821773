#ifndef STRIDA_TENSOR_GRAPH_MATRICES_H_
#define STRIDA_TENSOR_GRAPH_MATRICES_H_

// The shape [batch..., rows, columns] of an expression of rank 2 or more.

#include <cstdint>
#include <utility>

#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/primitives.h"

namespace strida::graph {

inline int64_t Rows(const Expr& x) { return x.shape()[x.rank() - 2]; }
inline int64_t Columns(const Expr& x) { return x.shape()[x.rank() - 1]; }
inline Shape Batch(const Expr& x) {
  return Dims(x.shape().begin(), x.shape().end() - 2);
}

inline Shape Stacked(const Shape& batch, int64_t rows, int64_t columns) {
  Dims dims = batch.dims();
  dims.insert(dims.end(), {rows, columns});
  return dims;
}

// `x` with its last two axes swapped.
inline Expr Transposed(const Expr& x) {
  if (!x.ok()) return x;
  Dims axes = internal::AxisRange(0, x.rank());
  std::swap(axes[x.rank() - 2], axes[x.rank() - 1]);
  return View(x, internal::PermuteMap(x.shape(), axes));
}

}  // namespace strida::graph

#endif  // STRIDA_TENSOR_GRAPH_MATRICES_H_
