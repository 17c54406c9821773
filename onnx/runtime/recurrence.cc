#include "strida/onnx/runtime/recurrence.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/key.h"
#include "strida/onnx/runtime/plan_cache.h"
#include "strida/onnx/runtime/runner.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

// A run of a plan costs about as much as a step of a small cell, so a long
// sequence goes through a plan of this many steps.
constexpr int64_t kStride = 8;
constexpr int64_t kMinStridedSteps = 256;

// `inputs` are the state, and then `steps` rows of each sequence. The outputs
// are those rows of the history, and then the rest of the state.
absl::StatusOr<Plan> PlanSteps(const Recurrence& recurrence, int64_t steps,
                               absl::Span<const Expr> inputs) {
  const size_t count = recurrence.state.size();
  std::vector<Expr> state(inputs.data(), inputs.data() + count);
  std::vector<Expr> history(steps);
  for (int64_t i = 0; i < steps; ++i) {
    const int64_t t = recurrence.is_reversed ? steps - 1 - i : i;
    std::vector<Expr> rows;
    for (const Expr& x : inputs.subspan(count)) rows.push_back(Slice(x, {t}));
    state = recurrence.step(state, rows);
    for (size_t j = 0; j < count; ++j) {
      STRIDA_RETURN_IF_ERROR(state[j].status());
      if (state[j].shape() != inputs[j].shape() ||
          state[j].dtype() != inputs[j].dtype()) {
        return Invalid("a state of ", inputs[j].dtype(), inputs[j].shape(),
                       " does not suit steps that give ", state[j].dtype(),
                       state[j].shape());
      }
    }
    history[t] = state[0];
  }
  state[0] = Stack(history);
  return Compile(inputs, state);
}

absl::StatusOr<Plan> FindOrPlanSteps(Call& call, Runner& runner, int64_t steps,
                                     const Recurrence& recurrence) {
  Key key;
  key.Add(recurrence.is_reversed);
  key.Add(call.device().info().is_host);
  std::vector<Expr> inputs;
  const auto add_input = [&](const Shape& shape, DType dtype) {
    key.Add(dtype, shape);
    inputs.push_back(Placeholder(shape, dtype, call.device()));
  };
  for (const Expr& x : recurrence.state) add_input(x.shape(), x.dtype());
  for (const Expr& x : recurrence.sequences) {
    Dims dims = x.shape().dims();
    dims[0] = steps;
    add_input(dims, x.dtype());
  }
  PartPlan planned;
  for (const int input : recurrence.weights) {
    const Datum& weight = planned.held.emplace_back(call.DatumAt(input));
    if (!weight.is_constant_or_nothing()) {
      return PlanSteps(recurrence, steps, inputs);
    }
    key.Add(weight.tensor.get());
    if (!weight.is_nothing()) {
      planned.bytes += weight.tensor->tensor().num_bytes();
    }
  }
  auto found = runner.plans().Find(runner.client(), key.bytes());
  if (found == nullptr) {
    STRIDA_ASSIGN_OR_RETURN(planned.plan, PlanSteps(recurrence, steps, inputs));
    planned.key = key.bytes();
    planned.bytes += 16 * steps * PartPlan::kBytesPerResult;
    found = runner.plans().Insert(runner.client(), std::move(planned));
  }
  return *found->plan;  // NOLINT(bugprone-unchecked-optional-access)
}

}  // namespace

absl::StatusOr<Recurred> Recur(Call& call, const Recurrence& recurrence) {
  STRIDA_ASSIGN_OR_RETURN(Runner * runner, call.RequireRunner());
  const int64_t steps = call.Dim(recurrence.sequences[0], 0);
  std::vector<Expr> given = recurrence.state;
  for (const Expr& sequence : recurrence.sequences) {
    if (call.Dim(sequence, 0) != steps)
      call.Fail("the inputs differ in length");
    given.push_back(sequence);
  }
  STRIDA_RETURN_IF_ERROR(call.status());
  STRIDA_ASSIGN_OR_RETURN(std::vector<Tensor<>> tensors,
                          runner->launcher().Evaluate(given, call.node()));

  // The first part of the state is written into the history, and each other
  // into two tensors in turn.
  const size_t count = recurrence.state.size();
  Dims dims = tensors[0].shape().dims();
  dims.insert(dims.begin(), steps);
  STRIDA_ASSIGN_OR_RETURN(Tensor<> history,
                          Empty(dims, tensors[0].dtype(), call.device()));
  const TensorMut<> history_rows = history.Mut();
  std::vector<TensorView<>> inputs(tensors.begin(), tensors.end());
  std::vector<TensorMut<>> outputs(count);
  std::vector<TensorMut<>> spares(count);
  for (size_t i = 1; i < count; ++i) {
    STRIDA_ASSIGN_OR_RETURN(Tensor<> other, tensors[i].Clone());
    outputs[i] = other.Mut();
    spares[i] = tensors[i].Mut();
  }
  const bool is_empty = std::ranges::all_of(
      recurrence.state,
      [](const Expr& x) { return x.shape().num_elements() == 0; });
  int64_t done = is_empty ? steps : 0;
  for (const int64_t stride :
       {steps < kMinStridedSteps ? 1 : kStride, int64_t{1}}) {
    if (done == steps) break;
    STRIDA_ASSIGN_OR_RETURN(const Plan plan,
                            FindOrPlanSteps(call, *runner, stride, recurrence));
    for (; done + stride <= steps; done += stride) {
      const int64_t first =
          recurrence.is_reversed ? steps - done - stride : done;
      const Index rows = Range(first, first + stride);
      for (size_t j = count; j < inputs.size(); ++j) {
        STRIDA_ASSIGN_OR_RETURN(inputs[j], tensors[j].Slice({rows}));
      }
      STRIDA_ASSIGN_OR_RETURN(outputs[0], history_rows.Slice({rows}));
      STRIDA_RETURN_IF_ERROR(
          runner->launcher().RunInto(plan, inputs, outputs, call.node()));
      STRIDA_ASSIGN_OR_RETURN(
          inputs[0], outputs[0].Slice({recurrence.is_reversed ? 0 : -1}));
      std::copy(outputs.begin() + 1, outputs.end(), inputs.begin() + 1);
      outputs.swap(spares);
    }
  }
  return Recurred{history, {inputs.data(), inputs.data() + count}};
}

}  // namespace strida::onnx::internal
