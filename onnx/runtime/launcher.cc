#include "strida/onnx/runtime/launcher.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/session.h"
#include "strida/tensor/array/handle.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

std::string RowKey(const RunReport::Kernel& row) {
  return absl::StrCat(row.description, "\n", absl::StrJoin(row.nodes, "\n"));
}

void AddOnce(std::string_view name, std::vector<std::string>& names) {
  if (std::ranges::find(names, name) == names.end()) names.emplace_back(name);
}

// Waits for all the queued work by reading behind it, which takes no one's
// error.
absl::Status Drain(const Device& device) {
  if (device.info().is_host) return absl::OkStatus();
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> byte, Empty(1, DType::kU8, device));
  return byte.Item<uint8_t>().status();
}

}  // namespace

absl::Status Await(const TensorView<>& result) {
  const auto& core = strida::internal::CoreAccess::Get(result);
  return result.device().backend()->Read({core.buffer.get(), 0}, {});
}

absl::Status CheckDeadline(absl::Time deadline) {
  if (deadline == absl::InfiniteFuture() || absl::Now() <= deadline) {
    return absl::OkStatus();
  }
  return absl::DeadlineExceededError("the run passed its deadline");
}

Launcher::Launcher(const Device& device, const RunOptions& options)
    : device_(device), options_(options) {
  if (!profiles()) return;
  for (const RunReport::Kernel& row : options.report->kernels) {
    profile_rows_.try_emplace(RowKey(row), profile_rows_.size());
  }
}

absl::StatusOr<std::vector<Tensor<>>> Launcher::Run(
    const Plan& plan, absl::Span<const TensorView<>> inputs, NodesOf nodes_of) {
  if (profiles()) STRIDA_RETURN_IF_ERROR(Drain(device_));
  STRIDA_RETURN_IF_ERROR(CheckDeadline(deadline()));
  absl::Time start = profiles() ? absl::Now() : absl::Time();
  return plan.RunObserved(inputs, [&](int number) {
    if (profiles()) {
      STRIDA_RETURN_IF_ERROR(Drain(device_));
      const absl::Duration time = absl::Now() - start;
      const KernelInfo& kernel = plan.kernels()[number];
      Record(kernel, nodes_of(kernel), time);
      start = absl::Now();
    }
    return CheckDeadline(deadline());
  });
}

absl::StatusOr<std::vector<Tensor<>>> Launcher::Run(
    const Plan& plan, absl::Span<const TensorView<>> inputs, const Node& node) {
  return Run(plan, inputs,
             [&](const KernelInfo&) { return std::vector{&node}; });
}

absl::Status Launcher::RunInto(const Plan& plan,
                               absl::Span<const TensorView<>> inputs,
                               absl::Span<const TensorMut<>> outputs,
                               const Node& node) {
  STRIDA_RETURN_IF_ERROR(CheckDeadline(deadline()));
  if (!profiles()) return plan.Run(inputs, outputs);
  STRIDA_ASSIGN_OR_RETURN(const std::vector<Tensor<>> results,
                          Run(plan, inputs, node));
  for (size_t i = 0; i < outputs.size(); ++i) {
    STRIDA_RETURN_IF_ERROR(Assign(outputs[i], results[i]));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Tensor<>>> Launcher::Evaluate(
    absl::Span<const Expr> exprs, const Node& node) {
  if (!profiles() || exprs.empty()) return EvalAll(exprs);
  STRIDA_ASSIGN_OR_RETURN(const Plan plan, Compile({}, exprs));
  return Run(plan, {}, node);
}

void Launcher::ReportFallback(const Node& node) const {
  if (options_.report == nullptr) return;
  AddOnce(node.label, options_.report->cpu_fallback_nodes);
}

void Launcher::Record(const KernelInfo& kernel,
                      absl::Span<const Node* const> nodes,
                      absl::Duration time) {
  RunReport::Kernel row{kernel.description};
  for (const Node* node : nodes) {
    AddOnce(node->label, row.nodes);
    AddOnce(node->op->name, row.operators);
  }
  std::vector<RunReport::Kernel>& rows = options_.report->kernels;
  const auto [entry, is_new] =
      profile_rows_.try_emplace(RowKey(row), rows.size());
  if (is_new) rows.push_back(std::move(row));
  ++rows[entry->second].launches;
  rows[entry->second].time += time;
}

}  // namespace strida::onnx::internal
