// If, Loop, Scan and calls to model-local functions.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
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

// A loop's state between the runs of its body, whose outputs are the next
// values of what is carried, and then one slice of each result.
class Iteration {
 public:
  Iteration(Call& call, std::vector<Datum> initial)
      : carried(std::move(initial)),
        call_(call),
        body_(call.Get<std::shared_ptr<const Graph>>("body")) {
    if (body_ != nullptr && body_->outputs.size() >= carried.size()) {
      slices_.resize(body_->outputs.size() - carried.size());
    } else {
      call.Fail("'body' has too few outputs");
    }
  }

  // The body's inputs are `before`, what is carried, and `after`.
  absl::Status Step(std::vector<Datum> before,
                    const std::vector<Datum>& after) {
    before.insert(before.end(), carried.begin(), carried.end());
    before.insert(before.end(), after.begin(), after.end());
    STRIDA_ASSIGN_OR_RETURN(carried, call_.RunGraph("body", std::move(before)));
    for (size_t i = slices_.size(); i-- > 0; carried.pop_back()) {
      slices_[i].push_back(carried.back());
    }
    return absl::OkStatus();
  }

  // Each result's slices, stacked along axis 0.
  std::vector<Expr> Results() {
    std::vector<Expr> results;
    for (size_t i = 0; i < slices_.size(); ++i) {
      std::vector<Expr> parts;
      for (const Datum& slice : slices_[i])
        parts.push_back(call_.ExprOf(slice));
      results.push_back(parts.empty() ? NoSlices(carried.size() + i)
                                      : Stack(parts));
    }
    return results;
  }

  std::vector<Datum> carried;

 private:
  // Only the body's declared type says what a result of no steps is.
  Expr NoSlices(size_t output) const {
    const auto* type = body_->output_types[output].As<TensorType>();
    const TensorType declared = type != nullptr ? *type : TensorType{};
    Dims dims = {0};
    for (const Dimension& dimension : declared.shape.value_or(Dimensions())) {
      dims.push_back(dimension.size() != nullptr
                         ? std::max<int64_t>(*dimension.size(), 0)
                         : 0);
    }
    return Zeros(dims, declared.elem_type.dtype().value_or(DType::kF32),
                 call_.device());
  }

  Call& call_;
  const std::shared_ptr<const Graph> body_;
  std::vector<std::vector<Datum>> slices_;
};

Outputs Loop(Call& call) {
  const int64_t limit = call.ReadInt(0, INT64_MAX);
  // The condition is carried first, and starts true if the node has none.
  std::vector<Datum> initial = Inputs(call, 1, std::max(call.num_inputs(), 2));
  if (!call.Has(1)) initial[0] = call.Constant(std::vector{true}, {});
  Iteration loop(call, std::move(initial));
  for (int64_t i = 0; i < limit && call.ReadBool(loop.carried[0]); ++i) {
    STRIDA_RETURN_IF_ERROR(loop.Step({call.Constant(Ints{i}, {})}, {}));
  }
  Outputs outputs(std::vector(loop.carried.begin() + 1, loop.carried.end()));
  for (const Expr& result : loop.Results()) outputs.items.emplace_back(result);
  return outputs;
}

// Entry `i` of a list attribute, which is 0 where the list is missing.
int64_t Entry(Call& call, std::string_view name, size_t i) {
  const Ints list = call.Get<Ints>(name);
  if (i < list.size()) return list[i];
  if (!list.empty()) call.Fail("attribute '", name, "' is too short");
  return 0;
}

// The last `count` of `inputs` are scanned, and the others are the state.
std::vector<Expr> ScanOnce(Call& call, std::vector<Expr> inputs, size_t count) {
  std::vector<Expr> scanned(inputs.end() - static_cast<int64_t>(count),
                            inputs.end());
  for (size_t i = 0; i < count; ++i) {
    scanned[i] = MoveAxis(scanned[i], Entry(call, "scan_input_axes", i), 0);
    if (Entry(call, call.opset() < 9 ? "directions" : "scan_input_directions",
              i) != 0) {
      scanned[i] = Flip(scanned[i], 0);
    }
    if (call.Dim(scanned[i], 0) != call.Dim(scanned[0], 0)) {
      call.Fail("the scanned inputs differ in length");
    }
  }
  std::vector<Datum> state(inputs.size() - count);
  for (size_t i = 0; i < state.size(); ++i) state[i] = call.Keep(inputs[i]);
  Iteration scan(call, std::move(state));
  // Kept, so that a computed input is not computed again for each slice.
  std::vector<Datum> sources(count);
  for (size_t i = 0; i < count; ++i) sources[i] = call.Keep(scanned[i]);
  for (int64_t t = 0; t < call.Steps(call.Dim(scanned[0], 0)); ++t) {
    std::vector<Datum> slices(count);
    for (size_t i = 0; i < count; ++i)
      slices[i] = call.Keep(Slice(call.ExprOf(sources[i]), {t}));
    if (absl::Status status = scan.Step({}, slices); !status.ok())
      return {status};
  }
  std::vector<Expr> outputs;
  outputs.reserve(scan.carried.size());
  for (const Datum& datum : scan.carried) outputs.push_back(call.ExprOf(datum));
  const std::vector<Expr> results = scan.Results();
  for (size_t i = 0; i < results.size(); ++i) {
    const bool is_reversed = Entry(call, "scan_output_directions", i) != 0;
    outputs.push_back(MoveAxis(is_reversed ? Flip(results[i], 0) : results[i],
                               0, Entry(call, "scan_output_axes", i)));
  }
  return outputs;
}

// Opset 8 scanned each row of a batch on its own.
Outputs ScanBatch(Call& call, size_t count) {
  if (call.Has(0))
    return absl::UnimplementedError("sequence_lens is not supported");
  std::vector<std::vector<Expr>> rows(call.num_outputs());
  for (int64_t row = 0; row < call.Steps(call.Dim(call[1], 0)); ++row) {
    std::vector<Expr> inputs;
    for (int i = 1; i < call.num_inputs(); ++i)
      inputs.push_back(Slice(call[i], {row}));
    const std::vector<Expr> outputs = ScanOnce(call, std::move(inputs), count);
    for (size_t i = 0; i < std::min(rows.size(), outputs.size()); ++i) {
      STRIDA_RETURN_IF_ERROR(outputs[i].status());
      rows[i].push_back(outputs[i]);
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
  return ScanOnce(call, call.AllInputs(), count);
}

constexpr Operator kOperators[] = {
    {"If", 1, 1, 1, "else_branch! then_branch!", Branch},
    {"Loop", 1, 0, kAnyCount, "body!", Loop},
    {"Scan", 8, 1, kAnyCount,
     "body! directions num_scan_inputs! scan_input_axes scan_input_directions "
     "scan_output_axes scan_output_directions",
     Scan},
};

}  // namespace

Family ControlFlowOperators() { return kOperators; }

const Operator& FunctionCall() {
  static constexpr Operator kCall = {"",        1,       0,
                                     kAnyCount, "body!", CallFunction};
  return kCall;
}

}  // namespace strida::onnx::internal
