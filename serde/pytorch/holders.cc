#include "strida/serde/pytorch/holders.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "strida/serde/pytorch/torch_call.h"
#include "strida/serde/pytorch/torch_tensor.h"

namespace strida::internal {

std::vector<bool> FindHolders(
    const TorchObject& object,
    absl::FunctionRef<bool(const PickleNode&)> counts) {
  using Kind = PickleNode::Kind;
  const auto may_be_data = [](const PickleNode& node) {
    return node.IsObject() || node.kind == Kind::kPersistent;
  };
  std::vector<std::pair<uint32_t, uint32_t>> child_and_parent;
  std::vector<uint32_t> pending;
  std::vector<bool> holds(object.pickle->nodes.size());
  for (const PickleNode& node : object.pickle->nodes) {
    if (may_be_data(node) && (IsTorchTensor(TorchCall(node), object) ||
                              object.FindStorage(node) != nullptr)) {
      holds[node.index] = counts(node);
      if (holds[node.index]) pending.push_back(node.index);
      continue;
    }
    const auto add = [&](const PickleNode* child) {
      if (child != nullptr && (may_be_data(*child) || !child->items.empty())) {
        child_and_parent.emplace_back(child->index, node.index);
      }
    };
    std::ranges::for_each(node.items, add);
    if (node.IsObject()) add(node.first);
    add(node.args);
    add(node.state);
  }
  std::ranges::sort(child_and_parent);
  while (!pending.empty()) {
    const uint32_t child = pending.back();
    pending.pop_back();
    for (auto edge =
             std::ranges::lower_bound(child_and_parent, std::pair(child, 0U));
         edge != child_and_parent.end() && edge->first == child; ++edge) {
      if (!holds[edge->second]) pending.push_back(edge->second);
      holds[edge->second] = true;
    }
  }
  return holds;
}

}  // namespace strida::internal
