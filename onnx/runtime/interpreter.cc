#include "strida/onnx/runtime/interpreter.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/session.h"
#include "strida/tensor/array/handle.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

using ::strida::internal::Annotate;

// A trace unrolls loops up to this many steps, and then gives up.
constexpr int64_t kMaxTracedSteps = 200000;
// A lazy run computes at least once in this many results, which bounds what a
// loop piles up and how long a deadline goes unchecked.
constexpr size_t kMaxPending = 128;

bool IsConstant(const Datum& datum) {
  return datum.tensor != nullptr ? datum.tensor->is_constant()
                                 : datum.is_nothing();
}

std::string RowKey(const RunReport::Kernel& row) {
  return absl::StrCat(row.description, "\n", absl::StrJoin(row.nodes, "\n"));
}

// Waits for all the queued work by reading behind it, which takes no one's
// error.
absl::Status Drain(const Device& device) {
  if (device.info().is_host) return absl::OkStatus();
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> byte, Empty(1, DType::kU8, device));
  return byte.Item<uint8_t>().status();
}

}  // namespace

absl::Status Await(absl::Span<const Tensor<>> results) {
  absl::Status status;
  for (const Tensor<>& result : results) {
    const auto& core = strida::internal::CoreAccess::Get(result);
    status.Update(result.device().backend()->Read({core.buffer.get(), 0}, {}));
  }
  return status;
}

Device HostFor(const Device& device) {
  return device.info().is_host ? device : CpuDevice();
}

Interpreter::Interpreter(const Device& device, Mode mode,
                         const SessionOptions& session, const RunOptions& run)
    : device_(device),
      host_(HostFor(device)),
      mode_(mode),
      session_(session),
      run_(run) {
  if (!run.profile || run.report == nullptr) return;
  for (const RunReport::Kernel& row : run.report->kernels) {
    profile_rows_.try_emplace(RowKey(row), profile_rows_.size());
  }
}

absl::Status Interpreter::CheckDeadline() const {
  if (run_.deadline == absl::InfiniteFuture() || absl::Now() <= run_.deadline) {
    return absl::OkStatus();
  }
  return absl::DeadlineExceededError("the run passed its deadline");
}

absl::Status Interpreter::Step() {
  STRIDA_RETURN_IF_ERROR(CheckDeadline());
  if (mode_ == Mode::kTrace) {
    return ++steps_ > kMaxTracedSteps ? RequireData() : absl::OkStatus();
  }
  return pending_.size() >= kMaxPending ? Flush() : absl::OkStatus();
}

absl::StatusOr<std::vector<Datum>> Interpreter::Run(
    const Graph& graph, std::vector<Datum> inputs,
    absl::Span<const Datum> outer) {
  STRIDA_RETURN_IF_ERROR(Step());
  std::vector<Datum> frame = graph.slots;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].is_nothing()) frame[graph.inputs[i]] = std::move(inputs[i]);
  }
  for (const Graph::Capture& capture : graph.captures) {
    frame[capture.slot] = outer[capture.outer_slot];
  }
  for (const Node& node : graph.nodes) {
    STRIDA_RETURN_IF_ERROR(Step());
    if (const absl::Status status = RunNode(node, frame); !status.ok()) {
      return Annotate(absl::StrCat("node ", node.label), status);
    }
    if (node.random_stream) ++draws_[*node.random_stream];
    for (const int slot : node.last_uses) frame[slot] = {};
  }
  std::vector<Datum> outputs;
  outputs.reserve(graph.outputs.size());
  for (const int slot : graph.outputs) outputs.push_back(frame[slot]);
  return outputs;
}

absl::Status Interpreter::RunNode(const Node& node, std::vector<Datum>& frame) {
  const bool on_host =
      !node.has_subgraph &&
      std::all_of(node.inputs.begin(), node.inputs.end(), [&](int slot) {
        return slot == kNoSlot || IsConstant(frame[slot]);
      });
  absl::Status status = Lower(node, frame, on_host);
  if (mode_ != Mode::kNodeByNode || on_host) return status;
  if (status.ok()) status = Flush();
  if (!absl::IsUnimplemented(status) || device_ == host_ || node.has_subgraph) {
    return status;
  }
  return FallBack(node, frame, status);
}

absl::Status Interpreter::FallBack(const Node& node, std::vector<Datum>& frame,
                                   const absl::Status& refusal) {
  pending_.clear();
  STRIDA_RETURN_IF_ERROR(Lower(node, frame, /*on_host=*/true));
  if (!session_.allow_cpu_fallback) {
    return absl::UnimplementedError(absl::StrCat(
        refusal.message(), "; allowing the CPU fallback would run this node"));
  }
  // Left as constants, the results would keep their users on the host too.
  for (const int slot : node.outputs) {
    if (slot == kNoSlot) continue;
    Cells cells = frame[slot].cells();
    for (std::shared_ptr<Cell>& cell : cells) {
      if (!cell->is_constant()) continue;
      STRIDA_ASSIGN_OR_RETURN(const Tensor<> moved,
                              cell->constant().To(device_));
      cell = std::make_shared<Cell>(Expr(moved));
    }
    if (frame[slot].tensor != nullptr) frame[slot].tensor = cells[0];
    if (frame[slot].sequence != nullptr) frame[slot] = Datum::Of(cells);
  }
  if (run_.report != nullptr) {
    std::vector<std::string>& nodes = run_.report->cpu_fallback_nodes;
    if (std::find(nodes.begin(), nodes.end(), node.label) == nodes.end()) {
      nodes.push_back(node.label);
    }
  }
  return absl::OkStatus();
}

absl::Status Interpreter::Lower(const Node& node, std::vector<Datum>& frame,
                                bool on_host) {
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

absl::StatusOr<Datum> Interpreter::Keep(const Expr& expr, const Node& node,
                                        bool on_host) {
  STRIDA_RETURN_IF_ERROR(expr.status());
  if (on_host) {
    STRIDA_ASSIGN_OR_RETURN(const Tensor<> value, Eval(expr));
    return Datum::Of(value.View());
  }
  Datum datum = Datum::Of(expr);
  if (mode_ != Mode::kTrace) pending_.push_back(datum.tensor);
  if (mode_ == Mode::kTrace || run_.profile) {
    marks_.push_back(expr);
    labels_.push_back(&node.label);
  }
  return datum;
}

absl::Status Interpreter::RequireData() {
  if (mode_ != Mode::kTrace) return absl::OkStatus();
  needs_data_ = true;
  return absl::FailedPreconditionError("the result depends on the data");
}

uint64_t Interpreter::DrawsBefore(const Node& node) const {
  if (!node.random_stream) return 0;
  const auto found = draws_.find(*node.random_stream);
  return found != draws_.end() ? found->second : 0;
}

absl::Status Interpreter::Flush() {
  STRIDA_RETURN_IF_ERROR(RequireData());
  Cells cells;
  std::vector<Expr> exprs;
  for (const std::weak_ptr<Cell>& weak : std::exchange(pending_, {})) {
    if (std::shared_ptr<Cell> cell = weak.lock()) {
      exprs.push_back(cell->Peek());
      cells.push_back(std::move(cell));
    }
  }
  STRIDA_ASSIGN_OR_RETURN(const std::vector<Tensor<>> values, Evaluate(exprs));
  for (size_t i = 0; i < cells.size(); ++i) cells[i]->Resolve(values[i]);
  return mode_ == Mode::kNodeByNode ? Await(values) : absl::OkStatus();
}

absl::StatusOr<TensorView<>> Interpreter::ToHost(Cell& cell) {
  if (cell.is_constant()) return cell.constant();
  STRIDA_RETURN_IF_ERROR(Flush());
  STRIDA_ASSIGN_OR_RETURN(Tensor<> value, Eval(cell.Peek()));
  if (device_ != host_) {
    STRIDA_ASSIGN_OR_RETURN(value, value.To(host_));
  }
  return value.View();
}

absl::StatusOr<LabeledPlan> Interpreter::Compile(
    absl::Span<const Expr> placeholders, absl::Span<const Expr> outputs) {
  STRIDA_ASSIGN_OR_RETURN(
      const Plan plan, strida::Compile(placeholders, outputs,
                                       {.marks = std::exchange(marks_, {})}));
  return LabeledPlan{plan, std::exchange(labels_, {})};
}

absl::StatusOr<std::vector<Tensor<>>> Interpreter::Evaluate(
    absl::Span<const Expr> exprs) {
  if (!run_.profile || exprs.empty()) return EvalAll(exprs);
  STRIDA_ASSIGN_OR_RETURN(const LabeledPlan plan, Compile({}, exprs));
  return Execute(plan, {});
}

absl::StatusOr<std::vector<Tensor<>>> Interpreter::Execute(
    const LabeledPlan& plan, absl::Span<const TensorView<>> inputs) {
  const bool profile = run_.profile && run_.report != nullptr;
  if (profile) STRIDA_RETURN_IF_ERROR(Drain(device_));
  STRIDA_RETURN_IF_ERROR(CheckDeadline());
  absl::Time start = profile ? absl::Now() : absl::Time();
  return plan.plan.RunObserved(inputs, [&](int kernel) {
    if (profile) {
      STRIDA_RETURN_IF_ERROR(Drain(device_));
      Record(plan.plan.kernels()[kernel], plan, absl::Now() - start);
      start = absl::Now();
    }
    return CheckDeadline();
  });
}

void Interpreter::Record(const KernelInfo& kernel, const LabeledPlan& plan,
                         absl::Duration time) {
  RunReport::Kernel row{kernel.description};
  for (const int mark : kernel.marks) {
    if (row.nodes.empty() || row.nodes.back() != *plan.labels[mark]) {
      row.nodes.push_back(*plan.labels[mark]);
    }
  }
  std::vector<RunReport::Kernel>& rows = run_.report->kernels;
  const auto [entry, is_new] =
      profile_rows_.try_emplace(RowKey(row), rows.size());
  if (is_new) rows.push_back(std::move(row));
  ++rows[entry->second].launches;
  rows[entry->second].time += time;
}

}  // namespace strida::onnx::internal
