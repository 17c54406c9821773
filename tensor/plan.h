#ifndef STRIDA_TENSOR_PLAN_H_
#define STRIDA_TENSOR_PLAN_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/tensor.h"

namespace strida {

// Stands for a tensor that is given to Plan::Run.
Expr Placeholder(const Shape& shape, DType dtype, const Device& device);

// Expressions that were planned once, to be run many times. Immutable and cheap
// to copy; any number of threads may run one at once.
class Plan {
 public:
  // `inputs` must have their placeholders' shapes, dtypes and device.
  absl::StatusOr<std::vector<Tensor<>>> Run(
      absl::Span<const TensorView<>> inputs) const;

  // The same into the caller's `outputs`, which must have the expressions'
  // shapes and dtypes. Once warm this allocates nothing, if all tensors are
  // row-major and no output overlaps an input; otherwise it copies.
  absl::Status Run(absl::Span<const TensorView<>> inputs,
                   absl::Span<const TensorMut<>> outputs) const;

  // How many kernels a run launches, and a line about each, for people.
  int num_kernels() const;
  std::string Describe() const;

 private:
  friend absl::StatusOr<Plan> Compile(absl::Span<const Expr> placeholders,
                                      absl::Span<const Expr> outputs);
  class State;

  explicit Plan(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

// Plans `outputs` as functions of `placeholders`. Tensors within them are the
// plan's constants: it holds them and may pack them ahead, so they must not be
// written while it lives.
absl::StatusOr<Plan> Compile(absl::Span<const Expr> placeholders,
                             absl::Span<const Expr> outputs);

}  // namespace strida

#endif  // STRIDA_TENSOR_PLAN_H_
