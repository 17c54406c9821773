#ifndef STRIDA_ONNX_RUNTIME_RECURRENCE_H_
#define STRIDA_ONNX_RUNTIME_RECURRENCE_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/onnx/runtime/call.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {

// A state that is updated once for each row of some sequences.
struct Recurrence {
  std::vector<Expr> state;      // Before the first step.
  std::vector<Expr> sequences;  // At least one, each [steps, ...].
  bool is_reversed = false;
  // The next state, of the same types. It is planned once, for a few steps.
  absl::FunctionRef<std::vector<Expr>(absl::Span<const Expr> state,
                                      absl::Span<const Expr> rows)>
      step;
  // The node's inputs that `step` uses. If they are constants, its plan is kept
  // for later runs.
  std::vector<int> weights = {};
};

struct Recurred {
  Expr history;  // The first part of the state after each step: [steps, ...].
  std::vector<Expr> state;  // After the last.
};

// Runs the steps now, for an operator that runs alone. It may have one
// recurrence in each direction.
absl::StatusOr<Recurred> Recur(Call& call, const Recurrence& recurrence);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_RECURRENCE_H_
