#ifndef STRIDA_TENSOR_EXEC_ASSIGNMENT_H_
#define STRIDA_TENSOR_EXEC_ASSIGNMENT_H_

#include "strida/tensor/expr.h"
#include "strida/tensor/tensor.h"

namespace strida::internal {

// `expr` in the dtype, shape and device of `out`, if Assign may write it there.
Expr ValueFor(const TensorMut<>& out, const Expr& expr);

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_EXEC_ASSIGNMENT_H_
