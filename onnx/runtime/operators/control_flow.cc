// If, Loop, Scan and calls to model-local functions.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/onnx/type.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

std::vector<Datum> Inputs(Call& call, int first, int last) {
  std::vector<Datum> inputs;
  for (int i = first; i < last; ++i) inputs.push_back(call.DatumAt(i));
  return inputs;
}

Outputs CallFunction(Call& call) {
  return call.RunGraph("body", Inputs(call, 0, call.num_inputs()));
}

Outputs Branch(Call& call) {
  return call.RunGraph(
      call.ReadBool(call.DatumAt(0)) ? "then_branch" : "else_branch", {});
}

// Slices that are stacked along axis 0 as they come, so that each takes no more
// than its elements.
class SliceStack {
 public:
  // There will be at most `limit`, and room is made for `expected` at once.
  SliceStack(int64_t expected, int64_t limit)
      : expected_(expected), limit_(limit) {}

  bool empty() const { return count_ == 0; }
  absl::StatusOr<TensorView<>> slices() const {
    return store_.Slice({Range(0, count_)});
  }

  absl::Status Push(const Expr& slice) {
    STRIDA_RETURN_IF_ERROR(slice.status());
    if (empty()) {
      shape_ = slice.shape();
    } else if (slice.shape() != shape_ || slice.dtype() != store_.dtype()) {
      return Invalid("'body' gives slices of both ", store_.dtype(), shape_,
                     " and ", slice.dtype(), slice.shape());
    }
    if (empty() || count_ == store_.shape()[0]) {
      Dims dims = shape_.dims();
      dims.insert(dims.begin(),
                  std::min(empty() ? expected_ : 2 * count_, limit_));
      STRIDA_ASSIGN_OR_RETURN(Tensor<> larger,
                              Empty(dims, slice.dtype(), slice.device()));
      if (!empty()) {
        STRIDA_RETURN_IF_ERROR(
            Assign(larger.Mut().Slice({Range(0, count_)}), store_));
      }
      store_ = std::move(larger);
    }
    return Assign(store_.Mut().Slice({count_++}), slice);
  }

 private:
  int64_t expected_;
  int64_t limit_;
  int64_t count_ = 0;
  Shape shape_;
  Tensor<> store_;
};

// A loop's state between the runs of its body, whose outputs are the next
// values of what is carried, and then one slice of each result. What changes
// from step to step is data, so that one plan serves them all.
class Iteration {
 public:
  // As for SliceStack, with counts of steps.
  Iteration(Call& call, std::vector<Datum> initial, int64_t expected,
            int64_t limit)
      : carried(std::move(initial)),
        call_(call),
        body_(call.Get<std::shared_ptr<const Graph>>("body")) {
    if (body_ == nullptr || body_->outputs.size() < carried.size()) {
      call.Fail("'body' has too few outputs");
      return;
    }
    for (size_t i = carried.size(); i < body_->outputs.size(); ++i) {
      stacks_.emplace_back(expected, limit);
    }
  }

  // The body's inputs are `before`, what is carried, and `after`.
  absl::Status Step(std::vector<Datum> before,
                    const std::vector<Datum>& after) {
    for (Datum& datum : carried) before.push_back(std::exchange(datum, {}));
    before.insert(before.end(), after.begin(), after.end());
    for (Datum& datum : before) datum = datum.AsData();
    STRIDA_ASSIGN_OR_RETURN(carried, call_.RunGraph("body", std::move(before)));
    for (size_t i = stacks_.size(); i-- > 0; carried.pop_back()) {
      STRIDA_RETURN_IF_ERROR(stacks_[i].Push(call_.ExprOf(carried.back())));
    }
    return absl::OkStatus();
  }

  // What is carried, and then each result's slices.
  absl::StatusOr<std::vector<Datum>> Results() const {
    std::vector<Datum> results = carried;
    for (const SliceStack& stack : stacks_) {
      STRIDA_ASSIGN_OR_RETURN(
          TensorView<> slices,
          stack.empty() ? NoSlices(results.size()) : stack.slices());
      results.push_back(Datum::OfData(std::move(slices)));
    }
    return results;
  }

  std::vector<Datum> carried;

 private:
  // Only the body's declared type says what a result of no steps is.
  absl::StatusOr<TensorView<>> NoSlices(size_t output) const {
    const auto* type = body_->output_types[output].As<TensorType>();
    const TensorType declared = type != nullptr ? *type : TensorType{};
    Dims dims = {0};
    for (const Dimension& dimension : declared.shape.value_or(Dimensions())) {
      dims.push_back(dimension.size() != nullptr
                         ? std::max<int64_t>(*dimension.size(), 0)
                         : 0);
    }
    return Empty(dims, declared.elem_type.dtype().value_or(DType::kF32),
                 call_.device());
  }

  Call& call_;
  const std::shared_ptr<const Graph> body_;
  std::vector<SliceStack> stacks_;
};

Outputs Loop(Call& call) {
  const int64_t limit = call.ReadInt(0, INT64_MAX);
  // The condition is carried first, and starts true if the node has none.
  std::vector<Datum> initial = Inputs(call, 1, std::max(call.num_inputs(), 2));
  if (!call.Has(1)) initial[0] = call.Constant(std::vector{true}, {});
  // The body may end the loop at any step.
  Iteration loop(call, std::move(initial), /*expected=*/1, limit);
  for (int64_t i = 0; i < limit && call.ReadBool(loop.carried[0]); ++i) {
    STRIDA_RETURN_IF_ERROR(loop.Step({call.Constant(Ints{i}, {})}, {}));
  }
  STRIDA_ASSIGN_OR_RETURN(std::vector<Datum> results, loop.Results());
  results.erase(results.begin());
  return results;
}

// Entry `i` of a list attribute, which is 0 where the list is missing.
int64_t Entry(Call& call, std::string_view name, size_t i) {
  const Ints list = call.Get<Ints>(name);
  if (i < list.size()) return list[i];
  if (!list.empty()) call.Fail("attribute '", name, "' is too short");
  return 0;
}

// An input of a Scan, and how it is gone through.
struct Scanned {
  int64_t length() const { return tensor.shape()[axis]; }
  absl::StatusOr<TensorView<>> At(int64_t step) const {
    std::vector<Index> indices(axis + 1, kAll);
    indices[axis] = is_reversed ? length() - 1 - step : step;
    return tensor.Slice(indices);
  }

  TensorView<> tensor;
  int axis;
  bool is_reversed;
};

// The last `count` of `inputs` are scanned, and the others are the state. The
// results' slices lie along axis 0, in the order of the steps.
absl::StatusOr<std::vector<Datum>> ScanOnce(Call& call,
                                            std::vector<Datum> inputs,
                                            size_t count) {
  std::vector<Scanned> scanned;
  for (size_t i = 0; i < count; ++i) {
    STRIDA_ASSIGN_OR_RETURN(const TensorView<> tensor,
                            call.TensorOf(inputs[inputs.size() - count + i]));
    scanned.push_back(
        {tensor, call.Axis(Entry(call, "scan_input_axes", i), tensor.rank()),
         Entry(call, call.opset() < 9 ? "directions" : "scan_input_directions",
               i) != 0});
    STRIDA_RETURN_IF_ERROR(call.status());
    if (scanned[i].length() != scanned[0].length()) {
      return Invalid("the scanned inputs differ in length");
    }
  }
  inputs.resize(inputs.size() - count);
  const int64_t steps = scanned[0].length();
  Iteration scan(call, std::move(inputs), steps, steps);
  std::vector<Datum> slices(count);
  for (int64_t step = 0; step < steps; ++step) {
    for (size_t i = 0; i < count; ++i) {
      STRIDA_ASSIGN_OR_RETURN(TensorView<> slice, scanned[i].At(step));
      slices[i] = Datum::OfData(std::move(slice));
    }
    STRIDA_RETURN_IF_ERROR(scan.Step({}, slices));
  }
  return scan.Results();
}

// Opset 8 scanned each row of a batch on its own.
Outputs ScanBatch(Call& call, size_t count) {
  if (call.Has(0))
    return absl::UnimplementedError("sequence_lens is not supported");
  std::vector<std::vector<Expr>> rows(call.num_outputs());
  for (int64_t row = 0; row < call.Steps(call.Dim(call[1], 0)); ++row) {
    std::vector<Datum> inputs = Inputs(call, 1, call.num_inputs());
    for (Datum& input : inputs) {
      STRIDA_ASSIGN_OR_RETURN(const TensorView<> batch, call.TensorOf(input));
      STRIDA_ASSIGN_OR_RETURN(TensorView<> slice, batch.Slice({row}));
      input = Datum::OfData(std::move(slice));
    }
    STRIDA_ASSIGN_OR_RETURN(const std::vector<Datum> outputs,
                            ScanOnce(call, std::move(inputs), count));
    for (size_t i = 0; i < std::min(rows.size(), outputs.size()); ++i) {
      rows[i].push_back(call.ExprOf(outputs[i]));
    }
  }
  std::vector<Expr> outputs(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) outputs[i] = Stack(rows[i]);
  return outputs;
}

Outputs Scan(Call& call) {
  const int64_t count = call.Int("num_scan_inputs");
  const bool is_batched = call.opset() < 9;
  if (count < 1 || count > call.num_inputs() - (is_batched ? 1 : 0)) {
    return Invalid("attribute 'num_scan_inputs' is ", count);
  }
  if (is_batched) return ScanBatch(call, count);
  STRIDA_ASSIGN_OR_RETURN(
      std::vector<Datum> outputs,
      ScanOnce(call, Inputs(call, 0, call.num_inputs()), count));
  const auto first = static_cast<size_t>(call.num_inputs() - count);
  for (size_t i = 0; first + i < outputs.size(); ++i) {
    const bool is_reversed = Entry(call, "scan_output_directions", i) != 0;
    const int64_t axis = Entry(call, "scan_output_axes", i);
    if (!is_reversed && axis == 0) continue;
    const Expr slices = call.ExprOf(outputs[first + i]);
    outputs[first + i] =
        call.Keep(MoveAxis(is_reversed ? Flip(slices, 0) : slices, 0, axis));
  }
  return outputs;
}

constexpr Operator kOperators[] = {
    {"If", 1, 1, 1, "else_branch! then_branch!", Branch, kSteeredBy<0>},
    {"Loop", 1, 0, kAnyCount, "body!", Loop, kRunsAlone},
    {"Scan", 8, 1, kAnyCount,
     "body! directions num_scan_inputs! scan_input_axes scan_input_directions "
     "scan_output_axes scan_output_directions",
     Scan, kRunsAlone},
};

}  // namespace

Family ControlFlowOperators() { return kOperators; }

const Operator& FunctionCall() {
  static constexpr Operator kCall = {"",        1,       0,
                                     kAnyCount, "body!", CallFunction};
  return kCall;
}

}  // namespace strida::onnx::internal
