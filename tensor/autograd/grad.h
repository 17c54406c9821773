#ifndef STRIDA_TENSOR_AUTOGRAD_GRAD_H_
#define STRIDA_TENSOR_AUTOGRAD_GRAD_H_

// Gradients as expressions. There is no tape and no mode: a gradient is built
// from the graph of its result, fuses and compiles with it, and can itself be
// differentiated. At kinks and ties the rules are PyTorch's. docs/training.md
// lists the operations that have none.

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "strida/tensor/expr.h"

namespace strida {

struct GradOptions {
  // Whether an input that no gradient reaches gets zeros, and not an error.
  bool allow_unused = false;
};

// The gradient of `loss`, which is one real float, by each of `inputs`, in its
// shape and dtype. An error is in every result.
//
// An input is a float or complex tensor, placeholder or subexpression of the
// loss. A view stands for the elements that it shows, however the loss reads
// them, and must not repeat any. By a complex input the gradient is that by its
// real part plus i times that by its imaginary part.
std::vector<Expr> Grad(const Expr& loss, absl::Span<const Expr> inputs,
                       const GradOptions& options = {});

// The vector-Jacobian product: the same for the sum of each of `outputs` times
// its cotangent, which broadcasts to it and counts as a constant.
std::vector<Expr> Vjp(absl::Span<const Expr> outputs,
                      absl::Span<const Expr> cotangents,
                      absl::Span<const Expr> inputs,
                      const GradOptions& options = {});

// `x`, as a constant to every gradient.
Expr StopGradient(const Expr& x);

// `value`, with gradients by `inputs` that `backward` makes of value's
// cotangent, in their shapes. It has no others. All are real floats, and
// `backward` is called once, before this returns.
//   CustomGradient(Round(x), {x}, [](const Expr& g) { return std::vector{g}; })
Expr CustomGradient(
    const Expr& value, absl::Span<const Expr> inputs,
    absl::FunctionRef<std::vector<Expr>(const Expr& cotangent)> backward);

// `block(x)`, of which a gradient keeps only `x`, and computes the rest again
// when it gets there. Both are real. `block` is called once, before this
// returns, and may use any other expressions.
Expr Recompute(absl::FunctionRef<Expr(const Expr& x)> block, const Expr& x);

}  // namespace strida

#endif  // STRIDA_TENSOR_AUTOGRAD_GRAD_H_
