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
#include "strida/tensor/eval.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/tensor.h"

namespace strida {

// Stands for a tensor that is given to Plan::Run.
Expr Placeholder(const Shape& shape, DType dtype, const Device& device);

struct CompileOptions {
  // Subexpressions for KernelInfo to refer to. Each part of the graph belongs
  // to the first mark that includes it.
  std::vector<Expr> marks = {};
  // The plan's state. Each run does these and computes the outputs as one
  // Assign would, so an output that wants a new value uses its expression.
  //   {cache, Scatter(cache, {position}, row)} costs one row.
  std::vector<Assignment> updates = {};
};

// One of a plan's kernels.
struct KernelInfo {
  std::string description;  // For people: "map f32[8] f32[8] -> f32[8]".
  std::vector<int> marks;   // Which CompileOptions::marks it works on, rising.
};

// Expressions that were planned once, to be run many times. Cheap to copy. Any
// number of threads may run one at once, unless it has updates. An idle plan
// holds no scratch memory.
class Plan {
 public:
  // Moving copies, so that no plan is ever empty.
  Plan(const Plan&) = default;
  Plan& operator=(const Plan&) = default;

  // `inputs` must have their placeholders' shapes, dtypes and device. They may
  // have any strides; the first run with new ones plans for them.
  absl::StatusOr<std::vector<Tensor<>>> Run(
      absl::Span<const TensorView<>> inputs) const;

  // The same into the caller's `outputs`, which must have the expressions'
  // shapes and dtypes. They are written as if every input had been read first,
  // so one may be an input. Once warm this allocates nothing.
  absl::Status Run(absl::Span<const TensorView<>> inputs,
                   absl::Span<const TensorMut<>> outputs) const;

  // As the first Run, and calls `after_kernel` with the number of each kernel
  // once it is launched, for profiles and deadlines. Its error ends the run.
  absl::StatusOr<std::vector<Tensor<>>> RunObserved(
      absl::Span<const TensorView<>> inputs,
      absl::FunctionRef<absl::Status(int)> after_kernel) const;

  // The kernels that a run on row-major tensors launches, in order.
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

// Plans `outputs` as functions of `placeholders`. The plan holds the tensors
// within them, and each run reads their values of that moment. It may pack one
// ahead for speed, for as long as that is not written.
absl::StatusOr<Plan> Compile(absl::Span<const Expr> placeholders,
                             absl::Span<const Expr> outputs,
                             const CompileOptions& options = {});

}  // namespace strida

#endif  // STRIDA_TENSOR_PLAN_H_
