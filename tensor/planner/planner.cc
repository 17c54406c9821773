#include "strida/tensor/planner/planner.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/node.h"
#include "strida/tensor/planner/fusion.h"
#include "strida/tensor/planner/lower.h"
#include "strida/tensor/planner/program_writer.h"
#include "strida/tensor/planner/schedule.h"
#include "strida/tensor/planner/schedule_builder.h"
#include "strida/tensor/planner/trace.h"

namespace strida::internal {
namespace {

using backend::Op;
using graph::Kind;
using graph::Node;

// The layout of a view's source that gives the view `wanted`, if the view only
// permutes its source.
std::optional<Layout> SourceLayout(const Node& view, const Layout& wanted) {
  const Shape& shape = view.inputs[0].shape();
  if (shape.num_elements() != view.shape.num_elements()) return std::nullopt;
  Layout source{shape, Dims(shape.rank()), wanted.offset};
  int64_t covered = 1;
  for (const ViewMap::Term& term : graph::ViewMapOf(view).terms) {
    const int64_t extent = view.shape[term.axis];
    if (extent == 1) continue;
    if (term.step != 1 || extent != shape[term.source_axis] ||
        std::count(source.strides.begin(), source.strides.end(),
                   wanted.strides[term.axis]) != 0) {
      return std::nullopt;
    }
    source.strides[term.source_axis] = wanted.strides[term.axis];
    covered *= extent;
  }
  if (covered != shape.num_elements()) return std::nullopt;
  return source;
}

// Decides where each value lies and emits the kernels that put it there.
//
// A first pass, from the roots down, hands destinations to values so that they
// are computed where they are wanted rather than copied there. A second, from
// the leaves up, emits kernels, and copies whatever did not land in place.
class Planner {
 public:
  // With `staged`, the outputs are written only after all else is done.
  Planner(const Trace& trace, const FusedGraph& graph,
          bool tensors_are_constant, bool staged)
      : trace_(trace),
        graph_(graph),
        tensors_are_constant_(tensors_are_constant),
        builder_(trace),
        destinations_(graph.values.size()),
        places_(graph.values.size()) {
    for (size_t i = 0; i < graph.roots.size(); ++i) {
      const int32_t id = graph.roots[i];
      if (destinations_[id]) continue;
      destinations_[id] = staged ? NewTemporary(id) : OutputPlace(i);
    }
    const auto count = static_cast<int32_t>(graph.values.size());
    for (int32_t id = count; id-- > 0;) HandDown(id);
    for (int32_t id = 0; id < count; ++id) Emit(id);
    for (size_t i = 0; i < graph.roots.size(); ++i) {
      Copy(*destinations_[graph.roots[i]], OutputPlace(i));
    }
  }

  const ScheduleBuilder& builder() const { return builder_; }

 private:
  const Node& node(int32_t id) const { return *graph_.values[id].node; }

  Place NewTemporary(int32_t id) {
    return builder_.NewTemporary(CarrierOf(node(id).dtype), node(id).shape);
  }

  Place OutputPlace(size_t root_index) const {
    const Trace::Root& root = trace_.roots[root_index];
    const Node& value = node(graph_.roots[root_index]);
    Layout layout = Layout::Contiguous(value.shape);
    if (trace_.destination != nullptr) {
      layout.strides = trace_.destination->layout.strides;
    }
    if (root.part >= 0) layout = graph::PartLayout(layout, root.part);
    return {builder_.OutputSlot(root.output), CarrierOf(value.dtype), layout};
  }

  // The share of a join's destination that each of its inputs fills.
  std::vector<Place> JoinedParts(int32_t id) const {
    const int64_t axis = node(id).attributes[0];
    std::vector<Place> parts;
    Place part = *destinations_[id];
    for (const int32_t input : graph_.values[id].inputs) {
      part.layout.shape = node(input).shape;
      parts.push_back(part);
      part.layout.offset += part.layout.shape[axis] * part.layout.strides[axis];
    }
    return parts;
  }

  // Only a value with no other use is offered a place, so a scatter may then
  // overwrite it.
  void Offer(int32_t id, Place place, std::optional<Layout> layout) {
    if (!layout || graph_.values[id].uses > 1) return;
    place.layout = *std::move(layout);
    destinations_[id] = std::move(place);
  }

  void HandDown(int32_t id) {
    const Value& value = graph_.values[id];
    const Kind kind = value.node->kind;
    std::optional<Place>& destination = destinations_[id];
    if (!destination && (kind == Kind::kJoin || kind == Kind::kScatter)) {
      destination = NewTemporary(id);
    }
    if (!destination || value.inputs.empty()) return;
    const int32_t first = value.inputs[0];
    const Layout& layout = destination->layout;
    if (kind == Kind::kJoin) {
      const std::vector<Place> parts = JoinedParts(id);
      for (size_t i = 0; i < parts.size(); ++i) {
        Offer(value.inputs[i], parts[i], parts[i].layout);
      }
    } else if (kind == Kind::kScatter) {
      Offer(first, *destination, layout);
    } else if (kind == Kind::kReshape) {
      Offer(first, *destination, layout.Reshaped(node(first).shape));
    } else if (kind == Kind::kView) {
      Offer(first, *destination, SourceLayout(*value.node, layout));
    }
  }

  void Copy(const Place& from, const Place& to) {
    if (to.layout.shape.num_elements() == 0 || builder_.AreSame(from, to)) {
      return;
    }
    builder_.Add(LowerCopy(from, to));
  }

  // Where a kernel should write the value.
  Place Target(int32_t id, bool dense = false) {
    const std::optional<Place>& destination = destinations_[id];
    const bool usable =
        destination && (!dense || destination->layout.c_contig());
    return usable ? *destination : NewTemporary(id);
  }

  // Records where the value is, and brings it to its destination.
  void Settle(int32_t id, Place place) {
    if (destinations_[id]) {
      Copy(place, *destinations_[id]);
      place = *destinations_[id];
    }
    places_[id] = std::move(place);
  }

  // The value in memory. A free one is stored only when this asks for it.
  Place Stored(int32_t id, bool dense = false) {
    if (!places_[id]) EmitMap(kNoGroup, {id});
    if (!dense || places_[id]->layout.c_contig()) return *places_[id];
    Place copy = NewTemporary(id);
    Copy(*places_[id], copy);
    return copy;
  }

  BoundProgram ProgramFor(int32_t group,
                          absl::Span<const int32_t> results) const {
    return WriteProgram(graph_, places_, group, results);
  }

  void EmitMap(int32_t group, absl::Span<const int32_t> results) {
    std::vector<Place> targets;
    for (const int32_t id : results) targets.push_back(Target(id));
    builder_.Add(LowerMap(ProgramFor(group, results), targets));
    for (size_t i = 0; i < results.size(); ++i) Settle(results[i], targets[i]);
  }

  // `result` is the `anchor` itself, or the head of its group.
  void EmitProduct(int32_t anchor, int32_t result) {
    const Value& product = graph_.values[anchor];
    const bool dense = NeedsDenseOperands(*product.node);
    ProductOperands operands{.left = Stored(product.inputs[0], dense),
                             .right = Stored(product.inputs[1], dense),
                             .output = Target(result, dense)};
    if (anchor == result) {
      operands.epilogue.program = {{{Op::kProduct, product.node->dtype}}, {0}};
    } else {
      operands.epilogue = ProgramFor(product.group, {result});
    }
    for (const Place& input : operands.epilogue.inputs) {
      operands.in_place |= builder_.AreSame(input, operands.output);
    }
    if (const Place& right = operands.right;
        tensors_are_constant_ && right.slot < builder_.OutputSlot(0)) {
      backend::Binding binding = trace_.inputs[right.slot];
      binding.offset += right.layout.offset * SizeOf(right.dtype);
      if (binding.buffer != nullptr) operands.constant_right = binding;
    }
    Place output = operands.output;
    builder_.Add(LowerProduct(*product.node, std::move(operands)));
    Settle(result, std::move(output));
  }

  void EmitGroup(int32_t id) {
    const Value& head = graph_.values[id];
    const Group& group = graph_.groups[head.group];
    if (group.anchor >= 0) {
      EmitProduct(group.anchor, id);
    } else if (head.node->kind == Kind::kReduce) {
      const Place target = Target(id);
      builder_.Add(
          LowerReduce(*head.node, ProgramFor(head.group, head.inputs), target));
      Settle(id, target);
    } else {
      EmitMap(head.group, group.outputs);
    }
  }

  void EmitUnfused(int32_t id) {
    const Value& value = graph_.values[id];
    const bool dense = NeedsDenseOperands(*value.node);
    const Place target = Target(id, dense);
    std::vector<Place> inputs;
    for (const int32_t input : value.inputs) {
      inputs.push_back(Stored(input, dense));
    }
    if (value.node->kind == Kind::kScatter) {
      Copy(inputs[0], target);
      inputs.erase(inputs.begin());
    }
    builder_.Add(LowerUnfused(*value.node, std::move(inputs), target));
    Settle(id, target);
  }

  void EmitReshape(int32_t id) {
    const int32_t input = graph_.values[id].inputs[0];
    Place place = Stored(input);
    std::optional<Layout> layout = place.layout.Reshaped(node(id).shape);
    if (!layout) {
      place = Stored(input, /*dense=*/true);
      layout = place.layout.Reshaped(node(id).shape);
    }
    place.layout = *std::move(layout);
    Settle(id, std::move(place));
  }

  void Emit(int32_t id) {
    const Value& value = graph_.values[id];
    const Node& node = *value.node;
    const bool is_head =
        value.group != kNoGroup && graph_.groups[value.group].head == id;
    if (tensors_are_constant_) {
      builder_.Cover(is_head ? graph_.groups[value.group].members
                             : std::vector{value.node});
    }
    if (value.is_free) {
      if (destinations_[id] && node.shape.num_elements() > 0) Stored(id);
      return;
    }
    if (value.group != kNoGroup) {
      if (is_head) EmitGroup(id);
      return;
    }
    switch (node.kind) {
      case Kind::kTensor:
        return Settle(
            id,
            {value.slot, CarrierOf(node.dtype), {node.shape, node.attributes}});
      case Kind::kPlaceholder:
        return Settle(id, {value.slot, CarrierOf(node.dtype),
                           Layout::Contiguous(node.shape)});
      case Kind::kView: {
        Place place = Stored(value.inputs[0]);
        place.layout = graph::ViewMapOf(node).Apply(place.layout);
        return Settle(id, std::move(place));
      }
      case Kind::kReshape:
        return EmitReshape(id);
      case Kind::kJoin: {
        const std::vector<Place> parts = JoinedParts(id);
        for (size_t i = 0; i < parts.size(); ++i) {
          Copy(Stored(value.inputs[i]), parts[i]);
        }
        return Settle(id, *destinations_[id]);
      }
      case Kind::kProduct:
      case Kind::kConvolution:
        return EmitProduct(id, id);
      default:
        return EmitUnfused(id);
    }
  }

  const Trace& trace_;
  const FusedGraph& graph_;
  const bool tensors_are_constant_;
  ScheduleBuilder builder_;
  std::vector<std::optional<Place>> destinations_;
  std::vector<std::optional<Place>> places_;
};

}  // namespace

absl::StatusOr<Schedule> PlanSchedule(const Trace& trace,
                                      bool tensors_are_constant) {
  const FusedGraph graph(trace, trace.device->backend()->fusion_limits());
  const Planner direct(trace, graph, tensors_are_constant, /*staged=*/false);
  if (!direct.builder().has_hazard()) return direct.builder().Finish();
  return Planner(trace, graph, tensors_are_constant, /*staged=*/true)
      .builder()
      .Finish();
}

}  // namespace strida::internal
