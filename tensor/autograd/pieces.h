#ifndef STRIDA_TENSOR_AUTOGRAD_PIECES_H_
#define STRIDA_TENSOR_AUTOGRAD_PIECES_H_

// The adjoint of every view at once: slices, permutations, broadcasts,
// diagonals, windows and reshapes all come down to strides in one flat array.

#include "absl/types/span.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"

namespace strida::autograd {

// Values to add to the elements that `layout`, of their shape, names.
struct Piece {
  Layout layout;
  Expr values;
};

// How `x` lies in the tensor or the value that it is a view of.
Layout LayoutOf(const Expr& x);

// The row-major array of `shape` that is the sum of `pieces`, which are at
// least one and have one float dtype. What lies outside it is dropped. Pieces
// that lie side by side are joined, so a thousand slices cost one array.
Expr Assemble(absl::Span<const Piece> pieces, const Shape& shape);

}  // namespace strida::autograd

#endif  // STRIDA_TENSOR_AUTOGRAD_PIECES_H_
