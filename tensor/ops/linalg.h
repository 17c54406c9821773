#ifndef STRIDA_TENSOR_OPS_LINALG_H_
#define STRIDA_TENSOR_OPS_LINALG_H_

// Products. Operands promote; f16 and bf16 accumulate in f32 and round once.
// Factorizations and solvers are in tensor/linalg.

#include <cstdint>
#include <string_view>

#include "absl/types/span.h"
#include "strida/tensor/core/axes.h"
#include "strida/tensor/expr.h"

namespace strida {

// NumPy's `a @ b`: leading axes broadcast, and a vector is a row or a column.
Expr MatMul(const Expr& a, const Expr& b);
// The sum of Conj(a) * b along `axis`, which counts in each operand.
Expr VecDot(const Expr& a, const Expr& b, int64_t axis = -1);
// Contracts the last `count` axes of `a` with the first `count` of `b`.
Expr TensorDot(const Expr& a, const Expr& b, int64_t count = 2);
// Contracts axis `a_axes[i]` of `a` with `b_axes[i]` of `b`.
Expr TensorDot(const Expr& a, const Expr& b, const Integers& a_axes,
               const Integers& b_axes);
// numpy.einsum, as in `Einsum("bij,bjk->bik", {a, b})`, with "..." and implicit
// output. Contracts two operands at a time, the smallest result first.
Expr Einsum(std::string_view equation, absl::Span<const Expr> operands);

// Computes `matrix` now, into the layout in which its device multiplies by it
// fastest, and gives an expression of the same values that holds only that
// copy. It is for weights that are MatMul's `b`, or whose rows or columns Take
// picks: any other use may rearrange all of it each time.
Expr Prepack(const Expr& matrix);

}  // namespace strida

#endif  // STRIDA_TENSOR_OPS_LINALG_H_
