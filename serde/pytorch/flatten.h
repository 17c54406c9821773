#ifndef STRIDA_SERDE_PYTORCH_FLATTEN_H_
#define STRIDA_SERDE_PYTORCH_FLATTEN_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "strida/serde/contents.h"
#include "strida/serde/pytorch/torch_object.h"
#include "strida/serde/pytorch/torch_storage.h"
#include "strida/serde/pytorch/torch_tensor.h"

namespace strida::internal {

// What is in saved objects, by names that may repeat.
struct TorchValues {
  std::vector<TorchTensor> tensors;
  // The largest values that hold no tensor, and calls that were not made.
  std::vector<SkippedValue> skipped;
  // Storages that are values in their own right.
  std::vector<std::pair<std::string, std::shared_ptr<TorchStorage>>> storages;
  // Whether it is more than one dictionary of plain tensors by name.
  bool is_flattened = false;
  // For TorchScript: a digest of which module has which class.
  std::string classes;
};

// Appends the values in `object`, named by the keys, positions and attributes
// that lead to them.
absl::Status FlattenTorchObject(const TorchObject& object, TorchValues& values);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_PYTORCH_FLATTEN_H_
