#include "strida/tensor/exec/planning.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/exec/schedule.h"
#include "strida/tensor/exec/trace.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/graph.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/passes/assumptions.h"
#include "strida/tensor/passes/passes.h"
#include "strida/tensor/planner/launch.h"
#include "strida/tensor/planner/planner.h"

namespace strida::internal {
namespace {

using graph::Kind;
using graph::Node;

Expr BoundLeaf(const Node& leaf, int32_t slot, const PlanningOptions& options) {
  if (leaf.is_constant()) {
    return graph::ConstantLeaf(leaf.kind, leaf.payload, leaf.dtype, leaf.shape,
                               nullptr, slot);
  }
  if (leaf.kind == Kind::kIota) {
    Expr iota;
    Node::New(iota, leaf.kind, leaf.dtype, leaf.shape, leaf.attributes);
    return iota;
  }
  Layout layout = Layout::Contiguous(leaf.shape);
  if (leaf.kind == Kind::kTensor) {
    layout.strides = leaf.layout().strides;
  } else if (slot < std::ssize(options.input_strides)) {
    layout.strides = options.input_strides[slot];
  }
  return graph::SlotLeaf(slot, leaf.dtype, layout);
}

// A copy of the trace's graph that refers to slots, and to no memory or device.
graph::Graph Bound(const Trace& trace, const PlanningOptions& options) {
  std::vector<Expr> copies;
  copies.reserve(trace.items.size());
  for (const Trace::Item& item : trace.items) {
    const Node& node = *item.node;
    graph::Operands inputs;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      inputs.push_back(copies[trace.words[item.first_edge + i]]);
    }
    Expr copy = inputs.empty() ? BoundLeaf(node, item.slot, options)
                               : graph::WithInputs(node, std::move(inputs));
    if (!options.marks.empty()) {
      Node::Of(copy).notes.mark = options.marks[copies.size()];
    }
    copies.push_back(std::move(copy));
  }
  std::vector<Expr> roots;
  roots.reserve(trace.roots.size());
  for (const Trace::Root& root : trace.roots)
    roots.push_back(copies[root.item]);
  return graph::Graph(roots);
}

}  // namespace

Slots SlotsFor(const Trace& trace, absl::Span<const Dims> output_strides) {
  Slots slots;
  slots.inputs.resize(trace.inputs.size());
  slots.staged.resize(trace.num_outputs);
  for (const Trace::Root& root : trace.roots) {
    Layout layout = Layout::Contiguous(trace.items[root.item].node->shape);
    if (root.output < std::ssize(output_strides)) {
      layout.strides = output_strides[root.output];
    }
    if (root.part >= 0) layout = graph::PartLayout(layout, root.part);
    slots.results.push_back({root.output, std::move(layout)});
  }
  return slots;
}

absl::StatusOr<Planned> PlanTrace(const Trace& trace, const Slots& slots,
                                  const PlanningOptions& options) {
  backend::Backend& backend = *trace.device->backend();
  graph::Graph graph = Bound(trace, options);
  graph::Assumptions assumptions;
  STRIDA_RETURN_IF_ERROR(graph::Decompose(graph));
  STRIDA_RETURN_IF_ERROR(graph::Recognize(graph, assumptions));
  STRIDA_RETURN_IF_ERROR(graph::FoldOperands(graph));
  if (absl::c_linear_search(backend.features(),
                            backend::Feature::kNormalizedMatMul)) {
    STRIDA_RETURN_IF_ERROR(graph::FoldNormalizations(graph));
  }
  STRIDA_RETURN_IF_ERROR(graph::Decompose(graph, {}));
  while (true) {
    STRIDA_RETURN_IF_ERROR(graph::LegalizeDTypes(graph));
    STRIDA_RETURN_IF_ERROR(graph::SinkViews(graph));
    STRIDA_ASSIGN_OR_RETURN(
        Launches planned, PlanLaunches(graph, slots, backend.fusion_limits()));
    std::vector<int32_t> declined;
    for (const Launch& launch : planned.launches) {
      if (!Takes(backend, launch.kernel)) declined.push_back(launch.vertex);
    }
    if (declined.empty()) {
      STRIDA_ASSIGN_OR_RETURN(Schedule schedule,
                              Schedule::Prepare(planned, backend));
      schedule.assumptions = std::move(assumptions);
      return Planned{std::move(planned), std::move(schedule)};
    }
    STRIDA_RETURN_IF_ERROR(graph::Decompose(graph, declined));
  }
}

}  // namespace strida::internal
