#ifndef STRIDA_TENSOR_LINALG_NORMS_H_
#define STRIDA_TENSOR_LINALG_NORMS_H_

// Norms are real, and f64 for integers. They overflow or underflow only if the
// result does. Of no elements a norm is 0, but a least one is an error.

#include <cstdint>

#include "strida/tensor/core/axes.h"
#include "strida/tensor/expr.h"

namespace strida::linalg {

struct VectorNormOptions {
  Axes axes = {};
  bool keepdims = false;
  // 0 counts the elements that are not 0. Infinity gives the largest magnitude,
  // and minus infinity the least.
  double order = 2;
};
// Sum(Abs(x) ** order) ** (1 / order), over `axes` as if they were one.
Expr VectorNorm(const Expr& x, const VectorNormOptions& options = {});

enum class MatrixOrder : uint8_t {
  kFrobenius,
  kNuclear,        // The sum of the singular values.
  kOne,            // The largest sum of a column's magnitudes.
  kMinusOne,       // The least.
  kTwo,            // The largest singular value.
  kMinusTwo,       // The least.
  kInfinity,       // The largest sum of a row's magnitudes.
  kMinusInfinity,  // The least.
};
// The norm of each matrix in the last two axes. One that takes singular values
// runs where SvdVals does.
Expr MatrixNorm(const Expr& x, MatrixOrder order = MatrixOrder::kFrobenius,
                bool keepdims = false);

}  // namespace strida::linalg

#endif  // STRIDA_TENSOR_LINALG_NORMS_H_
