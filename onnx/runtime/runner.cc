#include "strida/onnx/runtime/runner.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/onnx/runtime/bound_outputs.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/key.h"
#include "strida/onnx/runtime/launcher.h"
#include "strida/onnx/runtime/lowering.h"
#include "strida/onnx/runtime/part_planner.h"
#include "strida/onnx/runtime/partition.h"
#include "strida/onnx/runtime/plan_cache.h"
#include "strida/onnx/runtime/session.h"
#include "strida/onnx/runtime/sources.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/core/os/fork.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

// Of one graph. It has another for each set of inputs that are left out.
constexpr size_t kMaxPartitions = 8;
// A larger constant, such as a weight that a function is given, chooses a plan
// by its address.
constexpr int64_t kMaxKeyedBytes = 64 << 10;

Source SourceOf(const Datum& given) {
  if (given.is_nothing()) return Source::kModel;
  return given.is_constant_or_nothing() ? Source::kShapes : Source::kData;
}

// So that what varies from step to step of a loop does not choose plans.
void TreatOutputsAsData(const Node& node, std::vector<Datum>& frame) {
  for (const int slot : node.outputs) {
    if (slot != kNoSlot) frame[slot] = frame[slot].AsData();
  }
}

// What only passes to a later part is scratch, so that runs of many sizes share
// its memory.
absl::StatusOr<TensorMut<>> Allocate(const PartPlan::Computed& type,
                                     bool is_temporary, const Device& device) {
  if (!is_temporary) {
    STRIDA_ASSIGN_OR_RETURN(Tensor<> result,
                            Empty(type.shape, type.dtype, device));
    return result.Mut();
  }
  STRIDA_RETURN_IF_ERROR(type.shape.Validate(SizeOf(type.dtype)));
  STRIDA_ASSIGN_OR_RETURN(
      auto buffer, device.backend()->AllocateScratch(type.shape.num_elements() *
                                                     SizeOf(type.dtype)));
  device.Adopt(*buffer);
  return WrapBuffer(std::move(buffer), Layout::Contiguous(type.shape),
                    type.dtype);
}

// The nodes of `part` that a kernel works on. The plan may be that of another
// part of the same structure.
std::vector<const Node*> NodesOf(const KernelInfo& kernel, const Part& part,
                                 const PartPlan& planned) {
  std::vector<const Node*> nodes;
  for (const int mark : kernel.marks) {
    nodes.push_back(planned.marked[mark]);
    if (planned.nodes[0] == part.nodes[0]) continue;
    const auto twin = std::ranges::find(planned.nodes, nodes.back());
    if (twin == planned.nodes.end()) continue;
    nodes.back() = part.nodes[twin - planned.nodes.begin()];
  }
  return nodes;
}

}  // namespace

RunContext::RunContext(Device device, const SessionOptions& options)
    : device(std::move(device)),
      options(options),
      plans(std::max<int64_t>(options.plan_cache_bytes, 0)) {}

std::shared_ptr<const Partition> RunContext::PartitionOf(
    const Graph& graph, absl::Span<const Source> given) {
  const os::ForkSafeLock lock(mutex_);
  auto& known = partitions_[&graph];
  const auto found = std::ranges::find_if(
      known, [&](const auto& partition) { return given == partition->given; });
  if (found != known.end()) {
    known.splice(known.begin(), known, found);
  } else {
    if (known.size() == kMaxPartitions) known.pop_back();
    known.push_front(std::make_shared<const Partition>(graph, given));
  }
  return known.front();
}

absl::StatusOr<std::vector<Datum>> Runner::Run(const Graph& graph,
                                               std::vector<Datum> inputs,
                                               absl::Span<const Datum> outer) {
  STRIDA_RETURN_IF_ERROR(CheckDeadline(launcher_.deadline()));
  std::vector<Source> given;
  given.reserve(inputs.size() + graph.captures.size());
  for (const Datum& input : inputs) given.push_back(SourceOf(input));
  for (const Graph::Capture& capture : graph.captures) {
    given.push_back(SourceOf(outer[capture.outer_slot]));
  }
  const auto partition = context_.PartitionOf(graph, given);
  const BoundOutputs* const bound = bound_;
  const absl::Cleanup restore = [&] { bound_ = bound; };
  if (bound != nullptr && &bound->graph() != &graph) bound_ = nullptr;
  std::vector<Datum> frame = graph.NewFrame(std::move(inputs), outer);
  for (const Part& part : partition->parts) {
    if (!part.runs_alone && !node_by_node_) {
      STRIDA_ASSIGN_OR_RETURN(const auto planned, PlanFor(part, frame));
      if (!planned->is_declined) {
        absl::Status status = RunPlanned(part, *partition, *planned, frame);
        if (status.ok()) continue;
        if (!absl::IsUnimplemented(status)) return status;
      }
    }
    STRIDA_RETURN_IF_ERROR(RunNodes(part, *partition, frame));
  }
  return graph.OutputsIn(frame);
}

uint64_t Runner::DrawsBefore(const Node& node) const {
  if (!node.random_stream) return 0;
  const auto found = draws_.find(*node.random_stream);
  return found != draws_.end() ? found->second : 0;
}

absl::StatusOr<std::shared_ptr<const PartPlan>> Runner::PlanFor(
    const Part& part, std::vector<Datum>& frame) {
  Key key;
  std::vector<Datum> held;
  for (const Part::Input& input : part.inputs) {
    const Datum& datum = frame[input.slot];
    const bool is_large = input.steers && datum.tensor != nullptr &&
                          datum.tensor->is_constant() &&
                          datum.tensor->tensor().num_bytes() > kMaxKeyedBytes;
    key.Add(datum, /*with_elements=*/input.steers && !is_large);
    key.Add(is_large ? held.emplace_back(datum).tensor.get() : nullptr);
  }
  auto found = context_.plans.Find(*part.plans, key.bytes());
  if (found != nullptr &&
      (!launcher_.profiles() || found->is_declined || !found->nodes.empty())) {
    return found;
  }
  STRIDA_ASSIGN_OR_RETURN(PartPlan planned,
                          PlanPart(part, frame, context_.device, launcher_));
  planned.key = key.bytes();
  for (const Datum& datum : held)
    planned.bytes += datum.tensor->tensor().num_bytes();
  planned.held = std::move(held);
  return context_.plans.Insert(*part.plans, std::move(planned));
}

absl::StatusOr<std::vector<TensorView<>>> Runner::Launch(
    const Part& part, const Partition& partition, const PartPlan& planned,
    const Plan& plan, absl::Span<const Datum> frame) {
  std::vector<TensorView<>> arguments;
  arguments.reserve(planned.arguments.size());
  for (const size_t input : planned.arguments) {
    Cell& cell = *frame[part.inputs[input].slot].tensor;
    STRIDA_ASSIGN_OR_RETURN(arguments.emplace_back(),
                            cell.TensorOn(context_.device));
  }
  if (launcher_.observes()) {
    STRIDA_ASSIGN_OR_RETURN(
        const std::vector<Tensor<>> results,
        launcher_.Run(plan, arguments, [&](const KernelInfo& kernel) {
          return NodesOf(kernel, part, planned);
        }));
    return std::vector<TensorView<>>(results.begin(), results.end());
  }
  std::vector<TensorMut<>> results;
  results.reserve(part.outputs.size());
  for (size_t i = 0; i < part.outputs.size(); ++i) {
    const auto* type = std::get_if<PartPlan::Computed>(&planned.outputs[i]);
    if (type == nullptr) continue;
    if (bound_ != nullptr) {
      if (auto tensor =
              bound_->Claim(part.outputs[i], *type, part, planned, frame)) {
        results.push_back(*std::move(tensor));
        continue;
      }
    }
    const bool is_temporary = partition.is_transient[part.outputs[i]];
    STRIDA_ASSIGN_OR_RETURN(results.emplace_back(),
                            Allocate(*type, is_temporary, context_.device));
  }
  STRIDA_RETURN_IF_ERROR(plan.Run(arguments, results));
  return std::vector<TensorView<>>(results.begin(), results.end());
}

absl::Status Runner::RunPlanned(const Part& part, const Partition& partition,
                                const PartPlan& planned,
                                std::vector<Datum>& frame) {
  std::vector<TensorView<>> computed;
  if (planned.plan) {
    STRIDA_ASSIGN_OR_RETURN(
        computed, Launch(part, partition, planned, *planned.plan, frame));
  }
  auto next = computed.begin();
  for (size_t i = 0; i < part.outputs.size(); ++i) {
    Datum& output = frame[part.outputs[i]];
    if (const auto* constant = std::get_if<Datum>(&planned.outputs[i])) {
      output = *constant;
    } else if (const auto* passed =
                   std::get_if<PartPlan::Passed>(&planned.outputs[i])) {
      const int slot = part.inputs[passed->input].slot;
      output = frame[slot];
      // Scratch may be far larger than its value, and must not be kept.
      if (partition.is_transient[slot] &&
          !partition.is_transient[part.outputs[i]] &&
          output.tensor != nullptr && !output.tensor->is_constant()) {
        STRIDA_ASSIGN_OR_RETURN(const Tensor<> copy,
                                output.tensor->tensor().Clone());
        output = Datum::OfData(copy);
      }
    } else {
      output = Datum::OfData(std::move(*next++));
    }
  }
  for (const Part::Input& input : part.inputs) {
    if (input.is_last_use) frame[input.slot] = {};
  }
  return absl::OkStatus();
}

absl::Status Runner::RunNodes(const Part& part, const Partition& partition,
                              std::vector<Datum>& frame) {
  for (const Node* node : part.nodes) {
    client_ = part.plans.get();
    absl::Status status = RunNode(*node, frame);
    if (absl::IsUnimplemented(status) && !node->has_subgraph &&
        !context_.device.info().is_host) {
      status = FallBack(*node, frame, status);
    }
    STRIDA_RETURN_IF_ERROR(InNode(*node, status));
    if (part.runs_alone) TreatOutputsAsData(*node, frame);
    if (node->random_stream) ++draws_[*node->random_stream];
    for (const auto* slots : {&node->reads, &node->outputs}) {
      for (const int slot : *slots) {
        if (slot != kNoSlot && partition.last_users[slot] == node) {
          frame[slot] = {};
        }
      }
    }
  }
  return absl::OkStatus();
}

absl::Status Runner::RunNode(const Node& node, std::vector<Datum>& frame) {
  Lowering lowering(context_.device, launcher_.deadline(), this);
  STRIDA_RETURN_IF_ERROR(lowering.Lower(node, frame));
  std::vector<Expr> exprs;
  exprs.reserve(lowering.results().size());
  for (const Lowering::Result& result : lowering.results()) {
    exprs.push_back(result.cell->Peek());
  }
  STRIDA_ASSIGN_OR_RETURN(const std::vector<Tensor<>> values,
                          launcher_.Evaluate(exprs, node));
  for (size_t i = 0; i < values.size(); ++i) {
    lowering.results()[i].cell->Resolve(values[i]);
    if (node_by_node_) STRIDA_RETURN_IF_ERROR(Await(values[i]));
  }
  return absl::OkStatus();
}

absl::Status Runner::FallBack(const Node& node, std::vector<Datum>& frame,
                              const absl::Status& refusal) {
  Lowering lowering(context_.device, launcher_.deadline(), this);
  STRIDA_RETURN_IF_ERROR(lowering.LowerOnHost(node, frame));
  if (!context_.options.allow_cpu_fallback) {
    return absl::UnimplementedError(absl::StrCat(
        refusal.message(), "; allowing the CPU fallback would run this node"));
  }
  // Left as constants, the results would keep their users on the host too.
  TreatOutputsAsData(node, frame);
  launcher_.ReportFallback(node);
  return absl::OkStatus();
}

}  // namespace strida::onnx::internal
