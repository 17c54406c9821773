#include "strida/tensor/planner/planner.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/graph.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/planner/fusion.h"
#include "strida/tensor/planner/launch.h"
#include "strida/tensor/planner/launch_list.h"
#include "strida/tensor/planner/lower.h"
#include "strida/tensor/planner/program_writer.h"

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
  Planner(const graph::Graph& graph, const Fusion& fusion, const Slots& slots,
          LaunchList& list)
      : graph_(graph),
        fusion_(fusion),
        slots_(slots),
        list_(list),
        destinations_(graph.vertices.size()),
        is_overwritten_(graph.vertices.size()),
        places_(graph.vertices.size()) {}

  absl::Status Run() {
    for (size_t i = 0; i < graph_.roots.size(); ++i) {
      const int32_t id = graph_.roots[i];
      if (destinations_[id]) continue;
      destinations_[id] = slots_.staged[slots_.results[i].output]
                              ? NewTemporary(id)
                              : OutputPlace(i);
    }
    const auto count = static_cast<int32_t>(graph_.vertices.size());
    for (int32_t id = count; id-- > 0;) HandDown(id);
    for (current_ = 0; current_ < count; ++current_) {
      STRIDA_RETURN_IF_ERROR(Emit(current_));
    }
    for (size_t i = 0; i < graph_.roots.size(); ++i) {
      current_ = graph_.roots[i];
      Copy(*destinations_[current_], OutputPlace(i));
    }
    return absl::OkStatus();
  }

 private:
  const Node& node(int32_t id) const { return graph_.vertices[id].node(); }
  absl::Span<const int32_t> inputs(int32_t id) const {
    return graph_.vertices[id].inputs;
  }

  // `launch` is on behalf of the current vertex and its group.
  void Add(Launch launch) {
    const int32_t group = fusion_.roles[current_].group;
    const auto cover = [&](int32_t id) {
      if (node(id).notes.mark >= 0) launch.marks.push_back(node(id).notes.mark);
    };
    launch.vertex = current_;
    if (group == kNoGroup) {
      cover(current_);
    } else {
      absl::c_for_each(fusion_.groups[group].members, cover);
      if (const int32_t anchor = fusion_.groups[group].anchor; anchor >= 0) {
        launch.vertex = anchor;
      }
    }
    list_.Add(std::move(launch));
  }

  Place NewTemporary(int32_t id) {
    return list_.NewTemporary(CarrierOf(node(id).dtype), node(id).shape);
  }

  Place OutputPlace(size_t root) const {
    const Slots::Result& result = slots_.results[root];
    return {list_.OutputSlot(result.output),
            CarrierOf(node(graph_.roots[root]).dtype), result.layout};
  }

  // The share of a join's destination that each of its inputs fills.
  std::vector<Place> JoinedParts(int32_t id) const {
    const int axis = node(id).Get<graph::JoinAttributes>().axis;
    std::vector<Place> parts;
    Place part = *destinations_[id];
    for (const int32_t input : inputs(id)) {
      part.layout.shape = node(input).shape;
      parts.push_back(part);
      part.layout.offset += part.layout.shape[axis] * part.layout.strides[axis];
    }
    return parts;
  }

  // A place that a scatter will overwrite suits only a value with no other use.
  // Others with many uses are better off dense, unless they would be copied
  // whole, as a scatter would.
  void Offer(int32_t id, Place place, std::optional<Layout> layout,
             bool is_overwritten) {
    if (!layout || destinations_[id] ||
        (graph_.vertices[id].uses > 1 &&
         (is_overwritten || node(id).kind != Kind::kScatter))) {
      return;
    }
    place.layout = *std::move(layout);
    destinations_[id] = std::move(place);
    is_overwritten_[id] = is_overwritten;
  }

  void HandDown(int32_t id) {
    const Kind kind = node(id).kind;
    if (kind == Kind::kOutput) {
      results_[{inputs(id)[0], node(id).Get<graph::OutputAttributes>().index}] =
          id;
    }
    std::optional<Place>& destination = destinations_[id];
    if (!destination && (kind == Kind::kJoin || kind == Kind::kScatter)) {
      destination = NewTemporary(id);
    }
    if (!destination || inputs(id).empty()) return;
    const int32_t first = inputs(id)[0];
    const Layout& layout = destination->layout;
    const bool is_overwritten = is_overwritten_[id];
    if (kind == Kind::kJoin) {
      const std::vector<Place> parts = JoinedParts(id);
      for (size_t i = 0; i < parts.size(); ++i) {
        Offer(inputs(id)[i], parts[i], parts[i].layout, is_overwritten);
      }
    } else if (kind == Kind::kScatter) {
      Offer(first, *destination, layout, /*is_overwritten=*/true);
    } else if (kind == Kind::kReshape) {
      Offer(first, *destination, layout.Reshaped(node(first).shape),
            is_overwritten);
    } else if (kind == Kind::kView) {
      Offer(first, *destination, SourceLayout(node(id), layout),
            is_overwritten);
    }
  }

  void Copy(const Place& from, const Place& to) {
    if (to.layout.shape.num_elements() == 0 || list_.AreSame(from, to)) {
      return;
    }
    Add(LowerCopy(from, to));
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
    return WriteProgram(graph_, fusion_, places_, group, results);
  }

  void EmitMap(int32_t group, absl::Span<const int32_t> results) {
    std::vector<Place> targets;
    for (const int32_t id : results) targets.push_back(Target(id));
    Add(LowerMap(ProgramFor(group, results), targets));
    for (size_t i = 0; i < results.size(); ++i) Settle(results[i], targets[i]);
  }

  // `result` is the `anchor` itself, or the head of its group.
  void EmitProduct(int32_t anchor, int32_t result) {
    const Node& product = node(anchor);
    const bool dense = NeedsDenseOperands(product);
    const bool is_packed = HasPackedRight(product);
    ProductOperands operands{
        .left = Stored(inputs(anchor)[0], dense),
        .right = Stored(inputs(anchor)[1], dense || is_packed),
        .output = Target(result, dense)};
    for (const int32_t input : inputs(anchor).subspan(2)) {
      operands.others.push_back(
          Stored(input, dense || is_packed || NormalizesLeft(product)));
    }
    if (anchor == result) {
      operands.epilogue.program = {{{Op::kProduct, product.dtype}}, {0}};
    } else {
      operands.epilogue = ProgramFor(fusion_.roles[anchor].group, {result});
    }
    for (const Place& input : operands.epilogue.inputs) {
      operands.in_place |= list_.AreSame(input, operands.output);
    }
    if (const Place& right = operands.right;
        right.slot < list_.OutputSlot(0) && !is_packed) {
      operands.constant_right = slots_.inputs[right.slot].constant;
      if (operands.constant_right) {
        operands.constant_right->offset +=
            right.layout.offset * SizeOf(right.dtype);
      }
    }
    Place output = operands.output;
    Add(LowerProduct(product, std::move(operands)));
    Settle(result, std::move(output));
  }

  void EmitGroup(int32_t number) {
    const Group& group = fusion_.groups[number];
    const int32_t id = group.head;
    if (group.anchor >= 0) {
      EmitProduct(group.anchor, id);
    } else if (node(id).kind == Kind::kReduce) {
      const Place target = Target(id);
      Add(LowerReduce(node(id), ProgramFor(number, inputs(id)), target));
      Settle(id, target);
    } else {
      EmitMap(number, group.outputs);
    }
  }

  absl::Status EmitUnfused(int32_t id) {
    const bool dense = NeedsDenseOperands(node(id));
    const Place target = Target(id, dense);
    std::vector<Place> operands;
    for (const int32_t input : inputs(id)) {
      operands.push_back(Stored(input, dense));
    }
    if (node(id).kind == Kind::kScatter) {
      Copy(operands[0], target);
      operands.erase(operands.begin());
    }
    STRIDA_ASSIGN_OR_RETURN(
        Launch launch, LowerUnfused(node(id), std::move(operands), target));
    Add(std::move(launch));
    Settle(id, target);
    return absl::OkStatus();
  }

  // A result that nothing reads goes to a temporary.
  void EmitRoutine(int32_t id) {
    const bool dense = NeedsDenseOperands(node(id));
    std::vector<Place> operands, targets;
    for (const int32_t input : inputs(id)) {
      operands.push_back(Stored(input, dense));
    }
    for (const auto& [dtype, shape] : graph::ResultsOf(node(id))) {
      const auto result = results_.find({id, static_cast<int>(targets.size())});
      if (result == results_.end()) {
        targets.push_back(list_.NewTemporary(dtype, shape));
      } else {
        targets.push_back(Target(result->second, dense));
        places_[result->second] = targets.back();
      }
    }
    Add(LowerRoutine(node(id), std::move(operands), std::move(targets)));
  }

  void EmitReshape(int32_t id) {
    const int32_t input = inputs(id)[0];
    Place place = Stored(input);
    std::optional<Layout> layout = place.layout.Reshaped(node(id).shape);
    if (!layout) {
      place = Stored(input, /*dense=*/true);
      layout = place.layout.Reshaped(node(id).shape);
    }
    place.layout = *std::move(layout);
    Settle(id, std::move(place));
  }

  absl::Status Emit(int32_t id) {
    const Role& role = fusion_.roles[id];
    const Node& value = node(id);
    if (role.is_free) {
      if (destinations_[id] && value.shape.num_elements() > 0) Stored(id);
    } else if (role.group != kNoGroup) {
      if (fusion_.groups[role.group].head == id) EmitGroup(role.group);
    } else if (value.kind == Kind::kTensor) {
      Settle(id, {value.slot, CarrierOf(value.dtype), value.layout()});
    } else if (value.kind == Kind::kView) {
      Place place = Stored(inputs(id)[0]);
      place.layout = graph::ViewMapOf(value).Apply(place.layout);
      Settle(id, std::move(place));
    } else if (value.kind == Kind::kReshape) {
      EmitReshape(id);
    } else if (value.kind == Kind::kJoin) {
      const std::vector<Place> parts = JoinedParts(id);
      for (size_t i = 0; i < parts.size(); ++i) {
        Copy(Stored(inputs(id)[i]), parts[i]);
      }
      Settle(id, *destinations_[id]);
    } else if (value.kind == Kind::kRoutine) {
      EmitRoutine(id);
    } else if (value.kind == Kind::kOutput) {
      Settle(id, *places_[id]);
    } else if (TakesEpilogue(value.kind)) {
      EmitProduct(id, id);
    } else {
      return EmitUnfused(id);
    }
    return absl::OkStatus();
  }

  const graph::Graph& graph_;
  const Fusion& fusion_;
  const Slots& slots_;
  LaunchList& list_;
  int32_t current_ = 0;
  std::vector<std::optional<Place>> destinations_;
  std::vector<bool> is_overwritten_;  // Its destination, by a later scatter.
  std::vector<std::optional<Place>> places_;
  // The vertex of each result that is read, by its routine and its number.
  absl::flat_hash_map<std::pair<int32_t, int>, int32_t> results_;
};

}  // namespace

absl::StatusOr<Launches> PlanLaunches(const graph::Graph& graph, Slots slots,
                                      const backend::FusionLimits& limits) {
  // Only a kernel with one result can work in place, so if any output is also
  // an input, no two outputs share a kernel.
  const Fusion fusion(graph, limits,
                      absl::c_none_of(slots.inputs, [](const Slots::Input& in) {
                        return in.same_origin;
                      }));
  // Staging one output seldom troubles another. Staging all troubles none.
  for (int attempt = 0;; ++attempt) {
    LaunchList list(slots);
    STRIDA_RETURN_IF_ERROR(Planner(graph, fusion, slots, list).Run());
    const std::vector<int32_t> hazards = list.Arrange();
    if (hazards.empty()) return std::move(list).Finish();
    for (const int32_t output : hazards) slots.staged[output] = true;
    if (attempt > 0) slots.staged.assign(slots.staged.size(), true);
  }
}

}  // namespace strida::internal
