#ifndef STRIDA_TENSOR_GRAPH_MATRICES_H_
#define STRIDA_TENSOR_GRAPH_MATRICES_H_

// The shape [batch..., rows, columns] of an expression of rank 2 or more.

#include <cstdint>

#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"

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

}  // namespace strida::graph

#endif  // STRIDA_TENSOR_GRAPH_MATRICES_H_
