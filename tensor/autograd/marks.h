#ifndef STRIDA_TENSOR_AUTOGRAD_MARKS_H_
#define STRIDA_TENSOR_AUTOGRAD_MARKS_H_

// Calls whose value is that of their first input, and which only a gradient
// tells from it. Planning drops them, with their other inputs.

#include "strida/tensor/expr.h"
#include "strida/tensor/graph/build.h"

namespace strida::autograd {

extern const graph::Operation kStopGradient;
// What a user's function was called with, so that another value can take its
// place in the graph that the function made.
extern const graph::Operation kArgument;
// Inputs: a kArgument over the value, which stands for its cotangent; and then
// each input, followed by its gradient.
extern const graph::Operation kCustomGradient;
// Inputs: a block's result, and its kArgument.
extern const graph::Operation kRecompute;

// `inputs` are real.
Expr Marked(const graph::Operation& mark, graph::Operands inputs);

// A copy of `x` that no pass takes for `x`, and that cannot be computed before
// `earlier` is.
Expr After(const Expr& earlier, const Expr& x);

}  // namespace strida::autograd

#endif  // STRIDA_TENSOR_AUTOGRAD_MARKS_H_
