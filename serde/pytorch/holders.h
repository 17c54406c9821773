#ifndef STRIDA_SERDE_PYTORCH_HOLDERS_H_
#define STRIDA_SERDE_PYTORCH_HOLDERS_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "strida/serde/pytorch/pickle.h"
#include "strida/serde/pytorch/torch_object.h"

namespace strida::internal {

// By index, which nodes of the pickle are or lead to a tensor or a storage that
// `counts`. No path leads through a tensor.
std::vector<bool> FindHolders(
    const TorchObject& object,
    absl::FunctionRef<bool(const PickleNode&)> counts);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_PYTORCH_HOLDERS_H_
