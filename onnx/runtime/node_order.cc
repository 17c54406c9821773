#include "strida/onnx/runtime/node_order.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/serde/bytes/text.h"
#include "strida/tensor/core/annotate.h"

namespace strida::onnx::internal {
namespace {

// The names that a node reads, also from within its subgraphs. Protobuf's limit
// on nesting bounds the recursion.
std::vector<std::string_view> NamesRead(const NodeProto& node) {
  std::vector<std::string_view> names(node.input().begin(), node.input().end());
  for (const AttributeProto& attribute : node.attribute()) {
    const GraphProto& graph = attribute.g();
    absl::flat_hash_set<std::string_view> local;
    for (const auto& input : graph.input()) local.insert(input.name());
    for (const auto& weight : graph.initializer()) local.insert(weight.name());
    for (const NodeProto& inner : graph.node()) {
      local.insert(inner.output().begin(), inner.output().end());
    }
    const auto read = [&](std::string_view name) {
      if (local.insert(name).second) names.push_back(name);
    };
    for (const NodeProto& inner : graph.node()) {
      for (const std::string_view name : NamesRead(inner)) read(name);
    }
    for (const auto& output : graph.output()) read(output.name());
  }
  return names;
}

}  // namespace

std::string LabelOf(const NodeProto& node) {
  const bool is_named = !node.name().empty() || node.output().empty();
  return absl::StrCat(
      ::strida::internal::Quoted(is_named ? node.name() : node.output(0)), " (",
      ::strida::internal::Printable(node.op_type()), ")");
}

absl::StatusOr<std::vector<const NodeProto*>> SortNodes(
    const NodeProtos& nodes) {
  absl::flat_hash_map<std::string_view, int> producers;
  for (int i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : nodes[i].output()) {
      if (!name.empty()) producers.try_emplace(name, i);
    }
  }
  enum class State : uint8_t { kNew, kOpen, kDone };
  std::vector<State> states(nodes.size(), State::kNew);
  std::vector<const NodeProto*> sorted;
  // Each open node, with the names that it still waits for.
  std::vector<std::pair<int, std::vector<std::string_view>>> stack;
  const auto open = [&](int node) {
    states[node] = State::kOpen;
    stack.emplace_back(node, NamesRead(nodes[node]));
  };
  for (int root = 0; root < nodes.size(); ++root) {
    if (states[root] == State::kNew) open(root);
    while (!stack.empty()) {
      auto& [node, names] = stack.back();
      if (names.empty()) {
        states[node] = State::kDone;
        sorted.push_back(&nodes[node]);
        stack.pop_back();
        continue;
      }
      const auto producer = producers.find(names.back());
      names.pop_back();
      if (producer == producers.end()) continue;
      if (states[producer->second] == State::kOpen) {
        return ::strida::internal::Invalid(
            "node ", LabelOf(nodes[node]), " is on a cycle through ",
            ::strida::internal::Quoted(producer->first));
      }
      if (states[producer->second] == State::kNew) open(producer->second);
    }
  }
  return sorted;
}

}  // namespace strida::onnx::internal
