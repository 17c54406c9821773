#include "strida/onnx/runtime/lowering.h"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/launcher.h"
#include "strida/onnx/runtime/runner.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {

Device HostFor(const Device& device) {
  return device.info().is_host ? device : CpuDevice();
}

absl::Status InNode(const Node& node, const absl::Status& status) {
  if (status.ok()) return status;
  return strida::internal::Annotate(absl::StrCat("node ", node.label), status);
}

Lowering::Lowering(const Device& device, absl::Time deadline, Runner* runner)
    : device_(device),
      host_(HostFor(device)),
      deadline_(deadline),
      runner_(runner) {}

absl::Status Lowering::Lower(const Node& node, std::vector<Datum>& frame) {
  const auto is_constant = [&](int slot) {
    return frame[slot].is_constant_or_nothing();
  };
  return Lower(
      node, frame,
      !node.has_subgraph && std::ranges::all_of(node.reads, is_constant));
}

absl::Status Lowering::LowerOnHost(const Node& node,
                                   std::vector<Datum>& frame) {
  return Lower(node, frame, /*on_host=*/true);
}

absl::Status Lowering::Lower(const Node& node, std::vector<Datum>& frame,
                             bool on_host) {
  STRIDA_RETURN_IF_ERROR(CheckDeadline(deadline_));
  Call call(*this, node, frame, on_host);
  const Outputs outputs = node.op->lower(call);
  STRIDA_RETURN_IF_ERROR(call.status());
  if (!outputs.items.empty()) {
    const auto* first = std::get_if<Expr>(outputs.items.data());
    if (first != nullptr) STRIDA_RETURN_IF_ERROR(first->status());
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i] == kNoSlot) continue;
    if (i >= outputs.items.size()) {
      return Invalid("it has ", outputs.items.size(), " outputs, not ",
                     node.outputs.size());
    }
    Datum& slot = frame[node.outputs[i]];
    if (const auto* expr = std::get_if<Expr>(&outputs.items[i])) {
      STRIDA_ASSIGN_OR_RETURN(slot, Keep(*expr, node, on_host));
    } else {
      slot = *std::get_if<Datum>(&outputs.items[i]);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Runner*> Lowering::RequireRunner() {
  if (runner_ != nullptr) return runner_;
  needs_data_ = true;
  return absl::FailedPreconditionError("the result depends on the data");
}

absl::StatusOr<TensorView<>> Lowering::ToHost(Cell& cell) {
  if (cell.is_constant()) return cell.tensor();
  STRIDA_RETURN_IF_ERROR(RequireRunner().status());
  TensorView<> tensor = cell.tensor();
  if (!tensor.has_value()) {
    STRIDA_ASSIGN_OR_RETURN(tensor, Eval(cell.Peek()));
  }
  if (tensor.device() != host_) {
    STRIDA_ASSIGN_OR_RETURN(tensor, tensor.To(host_));
  }
  return tensor;
}

absl::StatusOr<Datum> Lowering::Keep(const Expr& expr, const Node& node,
                                     bool on_host) {
  STRIDA_RETURN_IF_ERROR(expr.status());
  if (on_host) {
    STRIDA_ASSIGN_OR_RETURN(const Tensor<> value, Eval(expr));
    return Keep(value);
  }
  Datum datum = Datum::Of(expr);
  results_.push_back({datum.tensor, &node});
  return datum;
}

Datum Lowering::Keep(const TensorView<>& constant) {
  host_bytes_ += constant.num_bytes();
  return Datum::Of(constant);
}

absl::StatusOr<std::vector<Datum>> Lowering::RunGraph(
    const Graph& graph, std::vector<Datum> inputs,
    absl::Span<const Datum> outer) {
  if (runner_ != nullptr) return runner_->Run(graph, std::move(inputs), outer);
  std::vector<Datum> frame = graph.NewFrame(std::move(inputs), outer);
  for (const Node& node : graph.nodes) {
    STRIDA_RETURN_IF_ERROR(InNode(node, Lower(node, frame)));
  }
  return graph.OutputsIn(frame);
}

}  // namespace strida::onnx::internal
