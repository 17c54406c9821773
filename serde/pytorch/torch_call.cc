#include "strida/serde/pytorch/torch_call.h"

namespace strida::internal {
namespace {

using Kind = PickleNode::Kind;

constexpr int kMaxWrappers = 6;

bool IsInTorch(const PickleNode* callable) {
  return callable != nullptr && callable->kind == Kind::kGlobal &&
         (callable->text == "torch" || callable->text.starts_with("torch."));
}

bool HasSize(const PickleNode* tuple, size_t size) {
  return tuple != nullptr && tuple->kind == Kind::kTuple &&
         tuple->items.size() == size;
}

}  // namespace

const PickleNode* WithoutSource(const PickleNode* node) {
  if (node->kind != Kind::kPersistent) return node;
  // (["module", ]class, file, source)
  const std::vector<const PickleNode*>& id = node->first->items;
  const bool is_tagged = id.size() == 4 && id[0]->text == "module";
  if (!is_tagged && id.size() != 3) return node;
  const PickleNode* type = id[is_tagged ? 1 : 0];
  return type->kind == Kind::kGlobal ? type : node;
}

TorchCall::TorchCall(const PickleNode& node) {
  Enter(node);
  for (int i = 0; i < kMaxWrappers && IsInTorch(callable); ++i) {
    const std::string_view name = callable->first->text;
    if (Unwrap(name)) continue;
    if (callable->text == "torch._utils") function = name;
    // An early tensor's state is (storage, offset, size, stride).
    if (name.ends_with("Tensor") && args.empty() && HasSize(state, 4)) {
      function = "_rebuild_tensor";
      args = state->items;
      state = nullptr;
    }
    break;
  }
}

void TorchCall::Enter(const PickleNode& node) {
  if (state != nullptr) states.push_back(state);
  value = &node;
  state = node.state;
  callable = nullptr;
  args = {};
  if (!node.IsObject()) return;
  callable = WithoutSource(node.first);
  args = node.args->items;
}

bool TorchCall::Unwrap(std::string_view name) {
  const auto set_requires_grad = [&](const PickleNode& flag) {
    if (!requires_grad) requires_grad = flag.integer != 0;
  };
  const bool is_variable = name == "Parameter" || name == "Variable";
  if (name.starts_with("_rebuild_from_type") && args.size() >= 3) {
    // (function, type, arguments, state)
    is_subclass |= !args[1]->IsGlobal("torch", "Tensor");
    if (args.size() > 3) states.push_back(args[3]);
    callable = args[0];
    args = args[2]->items;
  } else if (is_variable && HasSize(state, 5)) {
    // Before 0.4: (data, grad, hooks, requires_grad, volatile).
    const std::vector<const PickleNode*>& fields = state->items;
    if (fields[1]->kind != Kind::kNone) grad = fields[1];
    set_requires_grad(*fields[3]);
    state = nullptr;
    Enter(*fields[0]);
  } else if ((is_variable || name.starts_with("_rebuild_parameter")) &&
             args.size() >= 2) {
    // (data, requires_grad[, hooks[, state]])
    set_requires_grad(*args[1]);
    if (args.size() > 3) states.push_back(args[3]);
    Enter(*args[0]);
  } else if ((name.starts_with("_rebuild_device_tensor_from_") ||
              name == "_rebuild_xla_tensor") &&
             args.size() >= 4) {
    // (tensor or NumPy array, dtype, device, requires_grad)
    dtype = args[1];
    device = args[2]->text.substr(0, 256);
    set_requires_grad(*args[3]);
    Enter(*args[0]);
  } else {
    return false;
  }
  return true;
}

}  // namespace strida::internal
