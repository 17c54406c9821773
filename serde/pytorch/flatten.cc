#include "strida/serde/pytorch/flatten.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/encoding/digest.h"
#include "strida/serde/pytorch/holders.h"
#include "strida/serde/pytorch/numpy_pickle.h"
#include "strida/serde/pytorch/pickle_fingerprint.h"
#include "strida/serde/pytorch/pickle_text.h"
#include "strida/serde/pytorch/torch_call.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

using Kind = PickleNode::Kind;
using Nodes = absl::Span<const PickleNode* const>;

constexpr size_t kMaxDepth = 128;
// Shared values can unfold to any size, so the listing has a budget in bytes.
constexpr int64_t kBaseBudget = int64_t{16} << 20;
constexpr int64_t kBudgetPerPickleByte = 128;
constexpr int64_t kCostOfValue = 256;
constexpr size_t kCostOfTensor = 2048;

std::string Join(const std::string& name, std::string_view part) {
  return absl::StrCat(name, name.empty() ? "" : ".", part);
}

bool IsPlainDict(const PickleNode& node) {
  return node.kind == Kind::kDict ||
         node.IsCallOf("collections", "OrderedDict");
}

// Where torch.nn.Module keeps what its state_dict names directly.
bool IsModuleRegistry(std::string_view key, const PickleNode& value) {
  return (key == "_parameters" || key == "_buffers" || key == "_modules") &&
         IsPlainDict(value);
}

// None, or a container with nothing in it.
bool IsEmpty(const PickleNode& node) {
  if (!node.items.empty() || node.state != nullptr) return false;
  if (!node.IsObject()) {
    return node.kind == Kind::kNone || node.IsSequence() ||
           node.kind == Kind::kSet || node.kind == Kind::kDict;
  }
  const Nodes args = node.args->items;
  return (IsPlainDict(node) || node.IsCallOfBuiltin("set")) &&
         (args.empty() || (args[0]->IsSequence() && args[0]->items.empty()));
}

// What every module or state_dict has: its mode, unused hooks, and versions.
bool IsBookkeeping(std::string_view key, const PickleNode& value,
                   const PickleNode& owner, bool is_module) {
  if (!is_module) return key == "_metadata" && IsPlainDict(owner);
  return key == "training" || (key.starts_with('_') && IsEmpty(value));
}

// An argument's name where it has a better one than its position.
std::string ArgumentName(const PickleNode& callable, size_t position) {
  struct Signature {
    std::string_view module;
    std::string_view function;
    std::array<std::string_view, 4> names;
  };
  static constexpr Signature kSignatures[] = {
      {"torch._dynamo.eval_frame", "OptimizedModule", {"_orig_mod"}},
      {"torch._utils",
       "_rebuild_nested_tensor",
       {"buffer", "sizes", "strides", "offsets"}},
  };
  for (const auto& [module, function, names] : kSignatures) {
    if (callable.IsGlobal(module, function) && position < names.size() &&
        !names[position].empty()) {
      return std::string(names[position]);
    }
  }
  return absl::StrCat(position);
}

class Flattener {
 public:
  Flattener(const TorchObject& object, TorchValues& values)
      : object_(object),
        values_(values),
        fingerprinter_(*object.pickle),
        holds_(FindHolders(object, [](const PickleNode&) { return true; })),
        is_listed_(holds_.size()),
        budget_(kBaseBudget + (kBudgetPerPickleByte *
                               static_cast<int64_t>(object.pickle->size))) {}

  absl::Status Run() {
    const PickleNode& root = *object_.pickle->root;
    values_.is_flattened |= !IsPlainDict(root);
    STRIDA_RETURN_IF_ERROR(Visit(root, object_.name));
    if (deferred_.empty()) return absl::OkStatus();
    holds_unlisted_ = FindHolders(object_, [&](const PickleNode& node) {
      return !is_listed_[node.index];
    });
    while (!deferred_.empty()) {
      for (const auto& [node, name] : std::exchange(deferred_, {})) {
        STRIDA_RETURN_IF_ERROR(Visit(*node, name));
      }
    }
    return absl::OkStatus();
  }

 private:
  bool Holds(const PickleNode* node) const {
    return node != nullptr && holds_[node->index];
  }

  absl::Status Spend(size_t bytes) {
    budget_ -= kCostOfValue + static_cast<int64_t>(bytes);
    if (budget_ >= 0) return absl::OkStatus();
    return Invalid("the pickle's shared values unfold to over ",
                   kBudgetPerPickleByte, " times its size");
  }

  // For a value that usually repeats tensors that have better names. It is
  // visited last, and only for those that have none by then.
  absl::Status Defer(const PickleNode& node, const std::string& name) {
    deferred_.emplace_back(&node, name);
    return Spend(name.size());
  }

  // `is_opened` lists the items of a value even if none holds a tensor.
  absl::Status Visit(const PickleNode& node, const std::string& name,
                     bool is_opened = false) {
    STRIDA_RETURN_IF_ERROR(Spend(name.size()));
    if (!holds_unlisted_.empty() && Holds(&node)) {
      if (!holds_unlisted_[node.index]) return absl::OkStatus();
      holds_unlisted_[node.index] = false;
    }
    if (const auto outer = std::ranges::find(path_, &node);
        outer != path_.end()) {
      values_.skipped.push_back({name, "reference to a value that holds it",
                                 absl::StrCat("^", path_.end() - outer)});
      return absl::OkStatus();
    }
    is_opened |= path_.empty() && (node.has_keys || IsPlainDict(node));
    if (!Holds(&node) && !is_opened) {
      values_.skipped.push_back(
          {name, DescribeValue(node), fingerprinter_.Of({&node})});
      return absl::OkStatus();
    }
    if (path_.size() == kMaxDepth) {
      return Invalid("values are nested more than ", kMaxDepth, " deep");
    }
    is_listed_[node.index] = true;
    path_.push_back(&node);
    absl::Status status = VisitHolder(node, name);
    path_.pop_back();
    return status;
  }

  absl::Status VisitHolder(const PickleNode& node, const std::string& name) {
    const TorchCall call(node);
    if (IsTorchTensor(call, object_)) return AddTensor(call, name);
    values_.is_flattened |= path_.size() > 1;
    if (auto storage = object_.FindStorage(*call.value)) {
      values_.storages.emplace_back(name, std::move(storage));
      return absl::OkStatus();
    }
    if (const PickleNode* list = NumpyObjects(node)) return Visit(*list, name);
    // torch.fx passes a module's attributes to the call that rebuilds it.
    if (node.kind == Kind::kDict && node.Find("_parameters") != nullptr &&
        node.Find("_modules") != nullptr) {
      return VisitAttributes(node, name, {});
    }
    if (node.kind == Kind::kNew) {
      values_.classes = Digest(
          absl::StrCat(values_.classes, fingerprinter_.Of({node.first}), name));
    }
    STRIDA_RETURN_IF_ERROR(node.has_keys ? VisitPairs(node.items, name)
                                         : VisitByPosition(node.items, name));
    if (call.callable != nullptr) {
      STRIDA_RETURN_IF_ERROR(VisitArguments(call, name));
    } else if (call.value != &node) {
      STRIDA_RETURN_IF_ERROR(Visit(*call.value, name));
    }
    return VisitStates(call, call.state, name);
  }

  absl::Status AddTensor(const TorchCall& call, const std::string& name) {
    STRIDA_RETURN_IF_ERROR(Spend(kCostOfTensor));
    absl::StatusOr<TorchTensor> tensor = ParseTorchTensor(call, object_);
    if (!tensor.ok()) {
      return Annotate(absl::StrCat("tensor ", Quoted(name)), tensor.status());
    }
    tensor->entry.name = name;
    values_.tensors.push_back(*std::move(tensor));
    const bool is_array = IsNumpyArray(*call.value);
    values_.is_flattened |= path_.size() != 2 || call.is_subclass ||
                            (is_array && call.dtype == nullptr);
    return VisitStates(call, is_array ? nullptr : call.state, name);
  }

  // A key with no spelling gives way to its `position`, marked as one.
  std::string KeyName(const PickleNode& key, size_t position) const {
    std::optional<std::string> name = SpellKey(key);
    if (!name) return absl::StrCat("#", position);
    // TorchScript allows no dots in a name, so tch writes bars.
    if (object_.is_script) std::ranges::replace(*name, '|', '.');
    return *std::move(name);
  }

  absl::Status VisitByPosition(Nodes items, const std::string& name) {
    for (size_t i = 0; i < items.size(); ++i) {
      STRIDA_RETURN_IF_ERROR(Visit(*items[i], Join(name, absl::StrCat(i))));
    }
    return absl::OkStatus();
  }

  // `items` are keys and values in turn.
  absl::Status VisitPairs(Nodes items, const std::string& name) {
    for (size_t i = 0; i < items.size(); i += 2) {
      const PickleNode& key = *items[i];
      const std::string item = Join(name, KeyName(key, i / 2));
      values_.is_flattened |= key.kind != Kind::kString;
      STRIDA_RETURN_IF_ERROR(Visit(*items[i + 1], item));
      if (Holds(&key)) {
        STRIDA_RETURN_IF_ERROR(Defer(key, Join(item, "key")));
      } else if (key.kind != Kind::kString && !SpellKey(key)) {
        STRIDA_RETURN_IF_ERROR(Visit(key, Join(item, "key")));
      }
    }
    return absl::OkStatus();
  }

  // Those of the wrappers in `call`, and then `own`.
  absl::Status VisitStates(const TorchCall& call, const PickleNode* own,
                           const std::string& name) {
    if (call.grad != nullptr) {
      STRIDA_RETURN_IF_ERROR(Visit(*call.grad, Join(name, "grad")));
    }
    for (const PickleNode* state : call.states) {
      STRIDA_RETURN_IF_ERROR(VisitState(*state, name));
    }
    return own == nullptr ? absl::OkStatus() : VisitState(*own, name);
  }

  absl::Status VisitState(const PickleNode& state, const std::string& name) {
    if (IsEmpty(state)) return absl::OkStatus();
    const PickleNode& owner = *path_.back();
    const Nodes mirrored = owner.has_keys ? Nodes(owner.items) : Nodes();
    if (state.has_keys) return VisitAttributes(state, name, mirrored);
    // With __slots__ the state is a pair: the __dict__ or None, and the slots.
    const Nodes parts = state.items;
    if (state.kind != Kind::kTuple || parts.size() != 2 ||
        !parts[1]->has_keys || !(parts[0]->has_keys || IsEmpty(*parts[0]))) {
      return Visit(state, name);
    }
    STRIDA_RETURN_IF_ERROR(VisitAttributes(*parts[0], name, mirrored));
    return VisitAttributes(*parts[1], name, mirrored);
  }

  // Leaves out attributes that only repeat the keys and values of `mirrored`.
  absl::Status VisitAttributes(const PickleNode& state, const std::string& name,
                               Nodes mirrored) {
    absl::flat_hash_set<std::pair<std::string_view, const PickleNode*>> repeats;
    for (size_t i = 0; i < mirrored.size(); i += 2) {
      repeats.emplace(mirrored[i]->text, mirrored[i + 1]);
    }
    const bool is_module =
        object_.is_script || state.Find("_modules") != nullptr;
    for (size_t i = 0; i < state.items.size(); i += 2) {
      const std::string key = KeyName(*state.items[i], i / 2);
      const PickleNode& value = *state.items[i + 1];
      if (is_module && key == "training" && !Holds(&value)) {
        values_.classes =
            Digest(absl::StrCat(values_.classes, fingerprinter_.Of({&value})));
      }
      if (repeats.contains({key, &value}) ||
          (!Holds(&value) &&
           IsBookkeeping(key, value, *path_.back(), is_module))) {
        STRIDA_RETURN_IF_ERROR(Spend(key.size()));
        continue;
      }
      values_.is_flattened |= Holds(&value);
      if (IsModuleRegistry(key, value)) {
        STRIDA_RETURN_IF_ERROR(Visit(value, name, /*is_opened=*/true));
      } else if (key == "_flat_weights" && Holds(&value)) {
        // A recurrent module's second list of its own parameters.
        STRIDA_RETURN_IF_ERROR(Defer(value, Join(name, key)));
      } else {
        STRIDA_RETURN_IF_ERROR(Visit(value, Join(name, key)));
      }
    }
    return absl::OkStatus();
  }

  // Python 2 passes an OrderedDict a list of pairs.
  absl::Status VisitListOfPairs(const PickleNode& list,
                                const std::string& name) {
    std::vector<const PickleNode*> items;
    for (const PickleNode* pair : list.items) {
      if (pair->items.size() != 2)
        return Invalid("an OrderedDict is malformed");
      items.insert(items.end(), pair->items.begin(), pair->items.end());
    }
    return VisitPairs(items, name);
  }

  absl::Status VisitArguments(const TorchCall& call, const std::string& name) {
    const PickleNode& callable = *call.callable;
    const Nodes args = call.args;
    if (Holds(&callable))
      STRIDA_RETURN_IF_ERROR(Visit(callable, Join(name, "callable")));
    if (args.empty()) return absl::OkStatus();
    if (callable.IsGlobal("collections", "OrderedDict") &&
        args[0]->IsSequence()) {
      return VisitListOfPairs(*args[0], name);
    }
    // TorchScript's typed lists and dictionaries.
    if (callable.text == "torch.jit._pickle") return Visit(*args[0], name);
    STRIDA_RETURN_IF_ERROR(Spend(name.size() + (8 * args.size())));
    const auto holds = [&](const PickleNode* node) { return Holds(node); };
    const auto num_holders = std::ranges::count_if(args, holds);
    if (num_holders == 0 && callable.text == "collections")
      return absl::OkStatus();
    // A named tuple.
    if (num_holders > 0 && call.value->kind == Kind::kNew) {
      return VisitByPosition(args, name);
    }
    return VisitUnknownCall(call, num_holders == 1, name);
  }

  // What a call would return is not known, so no tensor takes its very name.
  absl::Status VisitUnknownCall(const TorchCall& call, bool has_one_holder,
                                const std::string& name) {
    std::vector<const PickleNode*> rest = {call.callable};
    rest.insert(rest.end(), call.args.begin(), call.args.end());
    for (const PickleNode*& part : rest) part = Holds(part) ? nullptr : part;
    values_.skipped.push_back(
        {name, GlobalName(*call.callable) + "(...), apart from its tensors",
         fingerprinter_.Of(rest)});
    const bool has_other_names =
        Holds(call.state) ||
        std::ranges::any_of(
            call.states, [&](const PickleNode* state) { return Holds(state); });
    for (size_t i = 0; i < call.args.size(); ++i) {
      const PickleNode& arg = *call.args[i];
      if (!Holds(&arg)) continue;
      // The items of the one container are taken for the result's own.
      const bool is_body =
          has_one_holder && (arg.IsSequence() || IsPlainDict(arg));
      const std::string inner =
          is_body ? name : Join(name, ArgumentName(*call.callable, i));
      STRIDA_RETURN_IF_ERROR(has_other_names ? Defer(arg, inner)
                                             : Visit(arg, inner));
    }
    return absl::OkStatus();
  }

  const TorchObject& object_;
  TorchValues& values_;
  PickleFingerprinter fingerprinter_;
  // By a node's index. The last is empty until the deferred values' turn.
  std::vector<bool> holds_;
  std::vector<bool> is_listed_;
  std::vector<bool> holds_unlisted_;
  std::vector<std::pair<const PickleNode*, std::string>> deferred_;
  std::vector<const PickleNode*> path_;
  int64_t budget_;
};

}  // namespace

absl::Status FlattenTorchObject(const TorchObject& object,
                                TorchValues& values) {
  return Flattener(object, values).Run();
}

}  // namespace strida::internal
