#include "strida/serde/pytorch/flatten.h"

#include <algorithm>
#include <bit>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "strida/serde/text.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

using Kind = PickleNode::Kind;

constexpr size_t kMaxDepth = 128;
// Shared values can unfold to any size, so the listing has a budget in bytes.
constexpr int64_t kBaseBudget = int64_t{16} << 20;
constexpr int64_t kBudgetPerPickleByte = 128;
constexpr int64_t kCostOfValue = 256;
constexpr size_t kCostOfTensor = 2048;

// Which nodes lead to a tensor, by their index.
std::vector<bool> FindHolders(const Pickle& pickle) {
  std::vector<std::pair<uint32_t, uint32_t>> child_and_parent;
  std::vector<uint32_t> pending;
  std::vector<bool> holds(pickle.nodes.size());
  for (const PickleNode& node : pickle.nodes) {
    if (IsTorchTensor(node)) {
      holds[node.index] = true;
      pending.push_back(node.index);
      continue;
    }
    const auto add = [&](const PickleNode* child) {
      if (child != nullptr && (child->IsObject() || !child->items.empty())) {
        child_and_parent.emplace_back(child->index, node.index);
      }
    };
    std::ranges::for_each(node.items, add);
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

std::string GlobalName(const PickleNode& node) {
  if (node.kind != Kind::kGlobal) return "object";
  return Printable(absl::StrCat(node.text.substr(0, 100), ".",
                                node.first->text.substr(0, 100)));
}

// A number as Python would show it; otherwise empty.
std::string NumberText(const PickleNode& node) {
  if (node.kind == Kind::kBool) return node.integer != 0 ? "True" : "False";
  if (node.kind == Kind::kInt) return absl::StrCat(node.integer);
  if (node.kind != Kind::kFloat) return "";
  return absl::StrCat(std::bit_cast<double>(node.integer));
}

std::string Describe(const PickleNode& node) {
  switch (node.kind) {
    case Kind::kNone:
      return "None";
    case Kind::kBool:
      return "bool " + NumberText(node);
    case Kind::kInt:
      return "int " + NumberText(node);
    case Kind::kBigInt:
      return "int";
    case Kind::kFloat:
      return "float " + NumberText(node);
    case Kind::kString:
      return "str " + Quoted(node.text);
    case Kind::kBytes:
      return absl::StrCat(node.text.size(), " bytes");
    case Kind::kTuple:
      return absl::StrCat("tuple of ", node.items.size());
    case Kind::kList:
      return absl::StrCat("list of ", node.items.size());
    case Kind::kSet:
      return absl::StrCat("set of ", node.items.size());
    case Kind::kDict:
      return absl::StrCat("dict of ", node.items.size() / 2);
    case Kind::kGlobal:
      return GlobalName(node);
    case Kind::kPersistent:
      return "storage";
    case Kind::kCall:
    case Kind::kNew:
      break;
  }
  return GlobalName(*node.first) + "(...)";
}

// Where torch.nn.Module keeps what its state_dict names directly.
bool IsModuleRegistry(std::string_view key) {
  return key == "_parameters" || key == "_buffers" || key == "_modules";
}

// Hooks, flags, and a recurrent module's second list of its own parameters.
bool IsModuleBookkeeping(std::string_view key, bool holds_tensors) {
  return holds_tensors ? key == "_flat_weights"
                       : key.starts_with('_') || key == "training";
}

class Flattener {
 public:
  Flattener(const TorchObject& object, std::vector<TorchTensor>& tensors,
            std::vector<SkippedValue>& skipped)
      : object_(object),
        tensors_(tensors),
        skipped_(skipped),
        holds_(FindHolders(*object.pickle)),
        budget_(kBaseBudget + (kBudgetPerPickleByte *
                               static_cast<int64_t>(object.pickle->size))) {}

  absl::Status Visit(const PickleNode& node, const std::string& name) {
    STRIDA_RETURN_IF_ERROR(Spend(name.size()));
    if (std::ranges::find(path_, &node) != path_.end()) {
      skipped_.push_back({name, "reference to a value that holds it"});
      return absl::OkStatus();
    }
    // The root is opened in any case, so that its values are listed by name.
    if (!holds_[node.index] && !(path_.empty() && node.has_keys)) {
      const bool is_empty = node.kind == Kind::kDict && path_.empty();
      if (!is_empty) skipped_.push_back({name, Describe(node)});
      return absl::OkStatus();
    }
    if (path_.size() == kMaxDepth) {
      return Invalid("values are nested more than ", kMaxDepth, " deep");
    }
    path_.push_back(&node);
    absl::Status status =
        IsTorchTensor(node) ? AddTensor(node, name) : VisitHolder(node, name);
    path_.pop_back();
    return status;
  }

 private:
  absl::Status Spend(size_t bytes) {
    budget_ -= kCostOfValue + static_cast<int64_t>(bytes);
    if (budget_ >= 0) return absl::OkStatus();
    return Invalid("the pickle's shared values unfold to over ",
                   kBudgetPerPickleByte, " times its size");
  }

  absl::Status AddTensor(const PickleNode& node, const std::string& name) {
    STRIDA_RETURN_IF_ERROR(Spend(kCostOfTensor));
    absl::StatusOr<TorchTensor> tensor = ParseTorchTensor(node, object_);
    if (!tensor.ok()) {
      return Annotate(absl::StrCat("tensor ", Quoted(name)), tensor.status());
    }
    tensor->entry.name = name;
    tensors_.push_back(*std::move(tensor));
    return VisitState(TorchTensorAttributes(node), name);
  }

  static std::string Join(const std::string& name, std::string_view part) {
    return absl::StrCat(name, name.empty() ? "" : ".", part);
  }

  // A key that is neither text nor a number gives way to its `position`.
  std::string KeyName(const PickleNode& key, size_t position) const {
    std::string name =
        key.kind == Kind::kString ? std::string(key.text) : NumberText(key);
    if (name.empty() && key.kind != Kind::kString)
      return absl::StrCat(position);
    // TorchScript allows no dots in a name, so tch writes bars.
    if (object_.is_script) std::ranges::replace(name, '|', '.');
    return name;
  }

  absl::Status VisitItems(const PickleNode& node, const std::string& name) {
    const size_t step = node.has_keys ? 2 : 1;
    for (size_t i = 0; i < node.items.size() / step; ++i) {
      const std::string key =
          node.has_keys ? KeyName(*node.items[2 * i], i) : absl::StrCat(i);
      STRIDA_RETURN_IF_ERROR(
          Visit(*node.items[(step * i) + step - 1], Join(name, key)));
    }
    return absl::OkStatus();
  }

  absl::Status VisitHolder(const PickleNode& node, const std::string& name) {
    STRIDA_RETURN_IF_ERROR(VisitItems(node, name));
    if (!node.IsObject()) return absl::OkStatus();
    if (holds_[node.args->index]) {
      STRIDA_RETURN_IF_ERROR(VisitArguments(node, name));
    }
    return VisitState(node.state, name);
  }

  absl::Status VisitState(const PickleNode* state, const std::string& name) {
    if (state == nullptr || !holds_[state->index]) return absl::OkStatus();
    if (!state->has_keys) return Visit(*state, name);
    const std::vector<const PickleNode*>& items = state->items;
    for (size_t i = 0; i < items.size(); i += 2) {
      const std::string key = KeyName(*items[i], i / 2);
      const PickleNode& value = *items[i + 1];
      if (IsModuleBookkeeping(key, holds_[value.index])) {
        STRIDA_RETURN_IF_ERROR(Spend(key.size()));
        continue;
      }
      STRIDA_RETURN_IF_ERROR(
          Visit(value, IsModuleRegistry(key) ? name : Join(name, key)));
    }
    return absl::OkStatus();
  }

  absl::Status VisitArguments(const PickleNode& node, const std::string& name) {
    const PickleNode& first = *node.args->items[0];
    // A named tuple.
    if (node.kind == Kind::kNew) return VisitItems(*node.args, name);
    // TorchScript's typed lists and dictionaries.
    if (node.first->text == "torch.jit._pickle") return Visit(first, name);
    if (!node.IsCallOf("collections", "OrderedDict")) {
      skipped_.push_back({name, Describe(node) + ", with the tensors in it"});
      return absl::OkStatus();
    }
    // Python 2 passes a list of pairs.
    for (size_t i = 0; i < first.items.size(); ++i) {
      const std::vector<const PickleNode*>& pair = first.items[i]->items;
      if (pair.size() != 2) return Invalid("an OrderedDict is malformed");
      STRIDA_RETURN_IF_ERROR(Visit(*pair[1], Join(name, KeyName(*pair[0], i))));
    }
    return absl::OkStatus();
  }

  const TorchObject& object_;
  std::vector<TorchTensor>& tensors_;
  std::vector<SkippedValue>& skipped_;
  std::vector<bool> holds_;
  std::vector<const PickleNode*> path_;
  int64_t budget_;
};

}  // namespace

absl::Status FlattenTorchObject(const TorchObject& object,
                                std::vector<TorchTensor>& tensors,
                                std::vector<SkippedValue>& skipped) {
  return Flattener(object, tensors, skipped)
      .Visit(*object.pickle->root, object.name);
}

}  // namespace strida::internal
