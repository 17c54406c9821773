#include "strida/onnx/runtime/session.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/onnx/model.h"
#include "strida/onnx/runtime/bound_outputs.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/inputs.h"
#include "strida/onnx/runtime/launcher.h"
#include "strida/onnx/runtime/loader.h"
#include "strida/onnx/runtime/runner.h"
#include "strida/serde/bytes/text.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/ops.h"

namespace strida::onnx {
namespace {

using internal::Datum;

Datum ToDatum(const Value& value) {
  if (value.tensor().has_value()) return Datum::OfData(value.tensor());
  if (value.sparse()) return {std::make_shared<internal::Cell>(value.sparse())};
  if (!value.sequence()) return {};
  internal::Cells cells;
  for (const TensorView<>& tensor : *value.sequence()) {
    cells.push_back(Datum::OfData(tensor).tensor);
  }
  return Datum::Of(std::move(cells));
}

absl::StatusOr<TensorView<>> Finished(const TensorView<>& tensor) {
  STRIDA_RETURN_IF_ERROR(internal::Await(tensor));
  return tensor;
}

// Finished, and row-major even if it is an input that the graph only passes on.
absl::StatusOr<TensorView<>> ToOutput(internal::Cell& cell,
                                      const Device& device) {
  STRIDA_ASSIGN_OR_RETURN(const TensorView<> tensor, cell.TensorOn(device));
  STRIDA_ASSIGN_OR_RETURN(const TensorView<> dense, tensor.ToContiguous());
  return Finished(dense);
}

absl::StatusOr<Value> ToValue(const Datum& datum, const Device& device) {
  if (datum.is_nothing()) return Value();
  if (datum.tensor != nullptr) return ToOutput(*datum.tensor, device);
  std::vector<TensorView<>> tensors;
  for (const auto& cell : datum.cells()) {
    STRIDA_ASSIGN_OR_RETURN(tensors.emplace_back(), ToOutput(*cell, device));
  }
  return Value(std::move(tensors));
}

}  // namespace

class Session::State {
 public:
  State(Device device, const SessionOptions& options, Signature signature,
        internal::Graph graph)
      : signature(std::move(signature)),
        graph_(std::move(graph)),
        context_(std::move(device), options) {}

  const Device& device() const { return context_.device; }

  absl::StatusOr<Values> Run(const Values& given, const RunOptions& options) {
    STRIDA_ASSIGN_OR_RETURN(const std::vector<Value> inputs,
                            internal::OrderInputs(signature, given, device()));
    STRIDA_ASSIGN_OR_RETURN(const internal::BoundOutputs bound, Bind(options));
    absl::StatusOr<Values> outputs =
        Compute(inputs, options, /*node_by_node=*/false, bound);
    if (!absl::IsOutOfRange(outputs.status())) return outputs;
    // A kernel met a bad index. Going node by node finds whose it was, unless
    // an output has overwritten the index.
    absl::StatusOr<Values> again = Compute(
        inputs, options, /*node_by_node=*/true, internal::BoundOutputs(graph_));
    return again.ok() && !options.outputs.empty() ? outputs : again;
  }

  const Signature signature;

 private:
  absl::StatusOr<internal::BoundOutputs> Bind(const RunOptions& options) const {
    internal::BoundOutputs bound(graph_);
    for (const auto& [name, tensor] : options.outputs) {
      const auto output =
          std::ranges::find(signature.outputs, name, &ValueInfo::name);
      if (output == signature.outputs.end()) {
        return strida::internal::Invalid("the model has no output ",
                                         strida::internal::Quoted(name));
      }
      STRIDA_RETURN_IF_ERROR(bound.Add(output - signature.outputs.begin(), name,
                                       tensor, device()));
    }
    return bound;
  }

  absl::StatusOr<Values> Compute(const std::vector<Value>& inputs,
                                 const RunOptions& options, bool node_by_node,
                                 const internal::BoundOutputs& bound) {
    internal::Runner runner(context_, options, node_by_node, &bound);
    std::vector<Datum> arguments;
    arguments.reserve(inputs.size());
    for (const Value& input : inputs) arguments.push_back(ToDatum(input));
    STRIDA_ASSIGN_OR_RETURN(std::vector<Datum> results,
                            runner.Run(graph_, std::move(arguments)));
    STRIDA_RETURN_IF_ERROR(bound.Deliver(results, device()));
    // All are waited for, so that no error is left for Device::Wait().
    Values outputs;
    absl::Status status;
    for (size_t i = 0; i < results.size(); ++i) {
      absl::StatusOr<Value> value =
          bound.IsBound(i)
              ? absl::StatusOr<Value>(Finished(results[i].tensor->tensor()))
              : ToValue(results[i], device());
      status.Update(value.status());
      if (value.ok()) outputs[signature.outputs[i].name] = *std::move(value);
    }
    STRIDA_RETURN_IF_ERROR(status);
    return outputs;
  }

  const internal::Graph graph_;
  internal::RunContext context_;
};

absl::StatusOr<Session> Session::Load(std::string_view path,
                                      const Device& device,
                                      const SessionOptions& options) {
  STRIDA_ASSIGN_OR_RETURN(const Model model, Model::Open(path));
  absl::StatusOr<Session> session = Load(model, device, options);
  STRIDA_RETURN_IF_ERROR(strida::internal::Annotate(
      strida::internal::Printable(path), session.status()));
  return session;
}

absl::StatusOr<Session> Session::Load(const Model& model, const Device& device,
                                      const SessionOptions& options) {
  STRIDA_RETURN_IF_ERROR(device.Flush());
  STRIDA_ASSIGN_OR_RETURN(Signature signature, model.signature());
  STRIDA_ASSIGN_OR_RETURN(
      internal::Graph graph,
      internal::LoadGraph(model, device, options.operators));
  STRIDA_RETURN_IF_ERROR(internal::CheckSignature(signature));
  return Session(std::make_shared<State>(device, options, std::move(signature),
                                         std::move(graph)));
}

const Signature& Session::signature() const { return state_->signature; }

const Device& Session::device() const { return state_->device(); }

absl::StatusOr<Values> Session::Run(const Values& inputs,
                                    const RunOptions& options) const {
  return state_->Run(inputs, options);
}

}  // namespace strida::onnx
