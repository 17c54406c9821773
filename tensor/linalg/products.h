#ifndef STRIDA_TENSOR_LINALG_PRODUCTS_H_
#define STRIDA_TENSOR_LINALG_PRODUCTS_H_

// Products and diagonals. They take any dtype that computes, on any device.

#include <cstdint>
#include <optional>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/ops/linalg.h"
#include "strida/tensor/ops/manipulation.h"

namespace strida::linalg {

using ::strida::MatMul;
using ::strida::MatrixTranspose;
using ::strida::TensorDot;
using ::strida::VecDot;

// The cross product of vectors of 3 along `axis`, which counts in each operand
// and in the result. The other axes broadcast.
Expr Cross(const Expr& a, const Expr& b, int64_t axis = -1);
// a[i] * b[j], of two vectors.
Expr Outer(const Expr& a, const Expr& b);

// The diagonal `offset` above the main one, of the last two axes.
// strida::Diagonal takes the first two unless it is told otherwise.
Expr Diagonal(const Expr& x, int64_t offset = 0);
// The Sum of that diagonal.
Expr Trace(const Expr& x, int64_t offset = 0, std::optional<DType> dtype = {});

// Each square matrix to the power `n`, by repeated squaring, of its Inv if `n`
// is negative.
Expr MatrixPower(const Expr& x, int64_t n);

}  // namespace strida::linalg

#endif  // STRIDA_TENSOR_LINALG_PRODUCTS_H_
