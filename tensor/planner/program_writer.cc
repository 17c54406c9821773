#include "strida/tensor/planner/program_writer.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/graph/graph.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/planner/fusion.h"
#include "strida/tensor/planner/launch.h"
#include "strida/tensor/planner/lower.h"

namespace strida::internal {
namespace {

using backend::Op;
using graph::Kind;
using graph::Node;

// Its recursion is bounded by the size of a group.
class ProgramWriter {
 public:
  ProgramWriter(const graph::Graph& graph, const Fusion& fusion,
                absl::Span<const std::optional<Place>> places, int32_t group)
      : graph_(graph), fusion_(fusion), places_(places), group_(group) {}

  BoundProgram Write(absl::Span<const int32_t> results) && {
    for (const int32_t id : results) {
      const int32_t result = InstructionFor(id);
      bound_.program.results.push_back(result);
    }
    bound_.program.num_scalars = static_cast<int>(bound_.scalars.size());
    return std::move(bound_);
  }

 private:
  int32_t InstructionFor(int32_t id) {
    if (const auto it = known_.find(id); it != known_.end()) return it->second;
    const backend::Instruction instruction = Translate(id);
    std::vector<backend::Instruction>& list = bound_.program.instructions;
    // A storage-only dtype and its carrier are one to a backend.
    if (instruction.op == Op::kBitcast &&
        list[instruction.args[0]].dtype == instruction.dtype) {
      return known_[id] = instruction.args[0];
    }
    list.push_back(instruction);
    return known_[id] = static_cast<int32_t>(list.size() - 1);
  }

  backend::Instruction Read(Op op, Place place) {
    const backend::Instruction instruction{
        op, place.dtype, {}, bound_.inputs.size()};
    bound_.inputs.push_back(std::move(place));
    return instruction;
  }

  backend::Instruction Translate(int32_t id) {
    const graph::Graph::Vertex& value = graph_.vertices[id];
    const Node& node = value.node();
    const Role& role = fusion_.roles[id];
    const DType dtype = CarrierOf(node.dtype);
    if (!role.is_free && (group_ == kNoGroup || role.group != group_)) {
      return Read(Op::kInput, *places_[id]);
    }
    switch (node.kind) {
      case Kind::kIota:
        return Read(Op::kPosition, {kNoSlot, dtype, node.layout()});
      case Kind::kLiteral:
        return {Op::kLiteral, dtype, {}, static_cast<uint64_t>(node.payload)};
      case Kind::kScalar:
        bound_.scalars.push_back(
            {node.slot, static_cast<uint64_t>(node.payload)});
        return {Op::kScalar, dtype, {}, bound_.scalars.size() - 1};
      case Kind::kElementwise: {
        backend::Instruction instruction{node.op, dtype};
        for (size_t i = 0; i < value.inputs.size(); ++i) {
          instruction.args[i] = InstructionFor(value.inputs[i]);
        }
        return instruction;
      }
      default:  // The group's anchor: Fusion admits nothing else.
        return {Op::kProduct, dtype};
    }
  }

  const graph::Graph& graph_;
  const Fusion& fusion_;
  const absl::Span<const std::optional<Place>> places_;
  const int32_t group_;
  BoundProgram bound_;
  absl::flat_hash_map<int32_t, int32_t> known_;
};

}  // namespace

BoundProgram WriteProgram(const graph::Graph& graph, const Fusion& fusion,
                          absl::Span<const std::optional<Place>> places,
                          int32_t group, absl::Span<const int32_t> results) {
  return ProgramWriter(graph, fusion, places, group).Write(results);
}

}  // namespace strida::internal
