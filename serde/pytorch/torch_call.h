#ifndef STRIDA_SERDE_PYTORCH_TORCH_CALL_H_
#define STRIDA_SERDE_PYTORCH_TORCH_CALL_H_

#include <optional>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "strida/serde/pytorch/pickle.h"

namespace strida::internal {

// The older forms save a module's class with its source, as something outside
// the pickle. Gives that class, or else `node` itself.
const PickleNode* WithoutSource(const PickleNode* node);

// A value of a pickle, seen through the calls that PyTorch wraps around a
// tensor: for a parameter, a subclass, attributes, or a device such as XLA.
struct TorchCall {
  explicit TorchCall(const PickleNode& node);

  // The innermost value, and what it calls, which is null unless it is a call.
  const PickleNode* value = nullptr;
  const PickleNode* callable = nullptr;
  absl::Span<const PickleNode* const> args;
  std::string_view function;  // The callable, if it is in torch._utils.

  // What the wrappers say, where they do.
  std::optional<bool> requires_grad;
  std::string_view device;
  const PickleNode* dtype = nullptr;
  const PickleNode* grad = nullptr;
  std::vector<const PickleNode*> states;  // Of the wrappers alone.
  bool is_subclass = false;

  const PickleNode* state = nullptr;  // Of the innermost value.

 private:
  void Enter(const PickleNode& node);
  // False if the callable is no wrapper.
  bool Unwrap(std::string_view name);
};

}  // namespace strida::internal

#endif  // STRIDA_SERDE_PYTORCH_TORCH_CALL_H_
