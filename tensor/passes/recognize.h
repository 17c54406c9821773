#ifndef STRIDA_TENSOR_PASSES_RECOGNIZE_H_
#define STRIDA_TENSOR_PASSES_RECOGNIZE_H_

// The rules of Recognize. Each reads numbers only once the rest has matched, so
// that a number elsewhere may change with no new plan.

#include <optional>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/passes/assumptions.h"

namespace strida::graph {

// Softmax(scores) @ value, where the scores are query @ key, perhaps times
// numbers, and then perhaps masked by additions and selections. The heads of
// key and value may be repeats. `rounded_to` is the dtype that `x` is used in.
std::optional<Expr> RecognizeAttention(const Expr& x, DType rounded_to,
                                       Assumptions& assumptions);

// d / Sqrt(Mean(d * d) + epsilon) over the last axis, where d may be
// x - Mean(x), and the division may be by way of a reciprocal.
std::optional<Expr> RecognizeNormalization(const Expr& x,
                                           Assumptions& assumptions);
// `normalized`, one of the above, times or plus what is the same in each row.
std::optional<Expr> AbsorbAffine(const Expr& x, const Expr& normalized);

// x / 2 * (1 + Erf(x / sqrt(2))), or its approximation by Tanh.
std::optional<Expr> RecognizeGelu(const Expr& x, Assumptions& assumptions);

}  // namespace strida::graph

#endif  // STRIDA_TENSOR_PASSES_RECOGNIZE_H_
