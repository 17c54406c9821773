#ifndef STRIDA_TENSOR_AUTOGRAD_SWEEP_H_
#define STRIDA_TENSOR_AUTOGRAD_SWEEP_H_

// The walk from a graph's roots back to its inputs.

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"

namespace strida::autograd {

inline bool IsDifferentiable(DType dtype) {
  return IsFloat(dtype) && !IsStorageOnly(dtype);
}

// A real value, and its cotangent of the same type.
struct Seed {
  Expr value, cotangent;
};

// The gradient by each of `inputs`, or none where no cotangent arrives. The
// arguments have passed Vjp's checks.
absl::StatusOr<std::vector<std::optional<Expr>>> Sweep(
    absl::Span<const Seed> seeds, absl::Span<const Expr> inputs);

// Why none arrives at `input`; or nothing if its gradient is rightly zero, as
// that of StopGradient or Floor is.
std::optional<std::string> WhyUnreached(absl::Span<const Seed> seeds,
                                        const Expr& input);

}  // namespace strida::autograd

#endif  // STRIDA_TENSOR_AUTOGRAD_SWEEP_H_
