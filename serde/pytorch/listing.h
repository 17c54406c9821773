#ifndef STRIDA_SERDE_PYTORCH_LISTING_H_
#define STRIDA_SERDE_PYTORCH_LISTING_H_

#include <vector>

#include "absl/status/statusor.h"
#include "strida/serde/contents.h"
#include "strida/serde/pytorch/archive.h"
#include "strida/serde/pytorch/torch_tensor.h"

namespace strida::internal {

struct TorchListing {
  FileContents contents;
  std::vector<TorchTensor> tensors;  // One for each entry.
};

// Gives every value a name of its own, and accounts for every storage.
absl::StatusOr<TorchListing> ListTorchArchive(const TorchArchive& archive);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_PYTORCH_LISTING_H_
