#ifndef STRIDA_TENSOR_GRAPH_QUANTIZED_H_
#define STRIDA_TENSOR_GRAPH_QUANTIZED_H_

// The operations on the parts of a backend::QuantizedMatrix. Here the matrix is
// seen transposed, as n rows of k. Values are f32.

#include <cstdint>
#include <optional>

#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/node.h"

namespace strida::graph {

struct Quantized {
  backend::QuantizedMatrix matrix;
  Operands parts;
  int64_t n, k;
};

// The values, [n, k].
Expr Dequantize(const Quantized& quantized);
// What `x` dequantizes, if it is such a call.
std::optional<Quantized> QuantizedIn(const Expr& x);
// The values of `rows`, which are i32 from 0 to n - 1, along a new last axis.
Expr DequantizeRows(const Quantized& quantized, const Expr& rows);
// The codes as u8, [n, k].
Expr UnpackCodes(const Quantized& quantized);

// RoundToInt8 of quantized_ops.h, for f32 of rank 1 or more.
Expr RoundToInt8(const Expr& x);
// What `x` rounds, if it is such a call; otherwise null.
const Expr* UnroundedOf(const Expr& x);

// The Product of `a`, or of RoundToInt8(a), and the transposed values.
Expr QuantizedProduct(const Expr& a, const Quantized& b, bool rounds_a);
// The matrix that a kQuantizedProduct reads.
backend::QuantizedMatrix MatrixOf(const Node& call);

}  // namespace strida::graph

#endif  // STRIDA_TENSOR_GRAPH_QUANTIZED_H_
