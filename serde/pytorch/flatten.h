#ifndef STRIDA_SERDE_PYTORCH_FLATTEN_H_
#define STRIDA_SERDE_PYTORCH_FLATTEN_H_

#include <vector>

#include "absl/status/status.h"
#include "strida/serde/contents.h"
#include "strida/serde/pytorch/archive.h"
#include "strida/serde/pytorch/torch_tensor.h"

namespace strida::internal {

// Appends the tensors in `object`, named by the keys, positions and attributes
// that lead to them, and lists the largest values that hold no tensor.
absl::Status FlattenTorchObject(const TorchObject& object,
                                std::vector<TorchTensor>& tensors,
                                std::vector<SkippedValue>& skipped);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_PYTORCH_FLATTEN_H_
