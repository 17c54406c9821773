#include "strida/onnx/runtime/scope.h"

#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/serde/bytes/text.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::onnx::internal {

using ::strida::internal::Invalid;
using ::strida::internal::Quoted;

absl::StatusOr<int> Scope::Define(std::string_view name) {
  const auto slot = static_cast<int>(graph_.slots.size());
  if (!slots_.try_emplace(name, slot).second) {
    return Invalid("the value ", Quoted(name), " is defined twice");
  }
  graph_.slots.emplace_back();
  return slot;
}

absl::StatusOr<int> Scope::Find(std::string_view name) {
  if (const auto it = slots_.find(name); it != slots_.end()) return it->second;
  if (outer_ == nullptr) return Invalid("nothing defines ", Quoted(name));
  STRIDA_ASSIGN_OR_RETURN(const int outer_slot, outer_->Find(name));
  STRIDA_ASSIGN_OR_RETURN(const int slot, Define(name));
  if (outer_->IsConstant(outer_slot)) {
    graph_.slots[slot] = outer_->graph_.slots[outer_slot];
  } else {
    graph_.captures.push_back({outer_slot, slot});
  }
  return slot;
}

int Scope::Add(Datum constant) {
  graph_.slots.push_back(std::move(constant));
  return static_cast<int>(graph_.slots.size()) - 1;
}

// Inputs are defined first, so they have the lowest slots.
bool Scope::IsConstant(int slot) const {
  return static_cast<size_t>(slot) >= graph_.inputs.size() &&
         !graph_.slots[slot].is_nothing();
}

Graph Scope::Finish() && {
  std::vector<bool> is_used(graph_.slots.size());
  for (const int slot : graph_.outputs) is_used[slot] = true;
  for (const Node& node : graph_.nodes) {
    for (const int slot : node.reads) is_used[slot] = true;
  }
  for (size_t slot = 0; slot < is_used.size(); ++slot) {
    if (!is_used[slot]) graph_.slots[slot] = {};
  }
  return std::move(graph_);
}

}  // namespace strida::onnx::internal
