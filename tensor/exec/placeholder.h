#ifndef STRIDA_TENSOR_EXEC_PLACEHOLDER_H_
#define STRIDA_TENSOR_EXEC_PLACEHOLDER_H_

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/node.h"

namespace strida::internal {

// The node that is bound to the tensor given for `placeholder`; null if there
// is none. An empty one is a constant, whose slot nothing reads.
const graph::Node* PlaceholderNode(const Expr& placeholder);

// The strides of that node, when the tensor has `dtype` and `layout`.
Dims PlaceholderStrides(DType dtype, const Layout& layout);

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_EXEC_PLACEHOLDER_H_
