#ifndef STRIDA_TENSOR_PLAN_H_
#define STRIDA_TENSOR_PLAN_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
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

struct CompileOptions {
  // Subexpressions for KernelInfo to refer to. Each part of the graph belongs
  // to the first mark that includes it.
  std::vector<Expr> marks = {};
};

// One of a plan's kernels.
struct KernelInfo {
  std::string description;  // For people: "map f32[8] f32[8] -> f32[8]".
  std::vector<int> marks;   // Which CompileOptions::marks it works on, rising.
};

// Expressions that were planned once, to be run many times. Immutable and cheap
// to copy; any number of threads may run one at once.
class Plan {
 public:
  // Moving copies, so that no plan is ever empty.
  Plan(const Plan&) = default;
  Plan& operator=(const Plan&) = default;

  // `inputs` must have their placeholders' shapes, dtypes and device.
  absl::StatusOr<std::vector<Tensor<>>> Run(
      absl::Span<const TensorView<>> inputs) const;

  // The same into the caller's `outputs`, which must have the expressions'
  // shapes and dtypes. Once warm this allocates nothing, if all tensors are
  // row-major and no output overlaps an input; otherwise it copies.
  absl::Status Run(absl::Span<const TensorView<>> inputs,
                   absl::Span<const TensorMut<>> outputs) const;

  // As the first Run, and calls `after_kernel` with the number of each kernel
  // once it is launched, for profiles and deadlines. Its error ends the run.
  absl::StatusOr<std::vector<Tensor<>>> RunObserved(
      absl::Span<const TensorView<>> inputs,
      absl::FunctionRef<absl::Status(int)> after_kernel) const;

  // The kernels that a run launches, in order.
  const std::vector<KernelInfo>& kernels() const;
  int num_kernels() const { return static_cast<int>(kernels().size()); }
  // Their descriptions, one to a line.
  std::string Describe() const;

 private:
  friend absl::StatusOr<Plan> Compile(absl::Span<const Expr> placeholders,
                                      absl::Span<const Expr> outputs,
                                      const CompileOptions& options);
  class State;

  explicit Plan(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

// Plans `outputs` as functions of `placeholders`. Tensors within them are the
// plan's constants: it holds them and may pack them ahead, so they must not be
// written while it lives.
absl::StatusOr<Plan> Compile(absl::Span<const Expr> placeholders,
                             absl::Span<const Expr> outputs,
                             const CompileOptions& options = {});

}  // namespace strida

#endif  // STRIDA_TENSOR_PLAN_H_
