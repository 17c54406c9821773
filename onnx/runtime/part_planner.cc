#include "strida/onnx/runtime/part_planner.h"

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/launcher.h"
#include "strida/onnx/runtime/lowering.h"
#include "strida/onnx/runtime/partition.h"
#include "strida/onnx/runtime/plan_cache.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

const void* AddressOf(const Datum& datum) {
  if (datum.tensor != nullptr) return datum.tensor.get();
  return datum.sequence.get();
}

}  // namespace

absl::StatusOr<PartPlan> PlanPart(const Part& part, std::vector<Datum>& frame,
                                  const Device& device,
                                  const Launcher& launcher) {
  std::vector<Datum> given;
  const absl::Cleanup restore = [&] {
    for (size_t i = 0; i < given.size(); ++i) {
      frame[part.inputs[i].slot] = std::move(given[i]);
    }
    for (const Node* node : part.nodes) {
      for (const int slot : node->outputs) {
        if (slot != kNoSlot) frame[slot] = {};
      }
    }
  };

  PartPlan planned;
  std::vector<Expr> placeholders;
  absl::flat_hash_map<const void*, size_t> stand_ins;  // To their inputs.
  for (size_t i = 0; i < part.inputs.size(); ++i) {
    Datum& input = frame[part.inputs[i].slot];
    given.push_back(input);
    if (input.is_nothing()) continue;
    if (input.sequence != nullptr) {
      // What can be planned only passes a sequence on.
      input = Datum::Of(Cells());
    } else if (part.inputs[i].steers && input.tensor->is_constant()) {
      continue;
    } else {
      const TensorView<>& like = input.tensor->tensor();
      placeholders.push_back(Placeholder(like.shape(), like.dtype(), device));
      planned.arguments.push_back(i);
      input = Datum::Of(placeholders.back());
    }
    stand_ins[AddressOf(input)] = i;
  }

  Lowering lowering(device, launcher.deadline());
  for (const Node* node : part.nodes) {
    const absl::Status status = lowering.Lower(*node, frame);
    if (lowering.needs_data()) return PartPlan{.is_declined = true};
    STRIDA_RETURN_IF_ERROR(InNode(*node, status));
  }

  std::vector<Expr> computed;
  for (const int slot : part.outputs) {
    const Datum& output = frame[slot];
    if (const auto it = stand_ins.find(AddressOf(output));
        it != stand_ins.end()) {
      planned.outputs.emplace_back(PartPlan::Passed{it->second});
    } else if (output.is_constant_or_nothing()) {
      planned.outputs.emplace_back(output);
    } else {
      const Expr& x = computed.emplace_back(output.tensor->Peek());
      planned.outputs.emplace_back(PartPlan::Computed{x.dtype(), x.shape()});
    }
  }
  planned.bytes = lowering.host_bytes() +
                  PartPlan::kBytesPerResult * std::ssize(lowering.results());
  CompileOptions options;
  if (launcher.profiles()) {
    planned.nodes = part.nodes;
    for (const Lowering::Result& result : lowering.results()) {
      options.marks.push_back(result.cell->Peek());
      planned.marked.push_back(result.node);
    }
  }
  if (computed.empty()) return planned;
  const absl::StatusOr<Plan> plan = Compile(placeholders, computed, options);
  if (absl::IsUnimplemented(plan.status())) {
    return PartPlan{.is_declined = true};
  }
  STRIDA_ASSIGN_OR_RETURN(planned.plan, plan);
  return planned;
}

}  // namespace strida::onnx::internal
