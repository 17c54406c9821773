#ifndef STRIDA_SERDE_PYTORCH_TORCH_TENSOR_H_
#define STRIDA_SERDE_PYTORCH_TORCH_TENSOR_H_

// The tensors in a pickle, told by the functions that PyTorch would call to
// rebuild them.

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/serde/contents.h"
#include "strida/serde/pytorch/archive.h"
#include "strida/serde/pytorch/pickle.h"
#include "strida/serde/zip/zip_reader.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/tensor.h"

namespace strida::internal {

// A strided window that lies within its storage.
struct TorchView {
  absl::StatusOr<Tensor<>> Load(const Device& device) const;
  absl::StatusOr<TensorView<>> Map(const Device& device) const;
  // The layout's, but with packed elements counted singly.
  Shape shape() const;

  ZipMember storage;
  DType dtype = DType::kU8;
  Layout layout;
  bool is_big_endian = false;
  // PyTorch applies these lazily, and saves the elements without them.
  bool is_conjugated = false;
  bool is_negated = false;
};

struct TorchTensor {
  Entry entry;  // Without a name.
  // A dense tensor's one view; or a sparse one's indices, and then its values.
  std::vector<TorchView> views;
  // For the compressed sparse layouts.
  bool compresses_columns = false;
  bool has_blocks = false;
};

// Whether `node` stands for a tensor that has data.
bool IsTorchTensor(const PickleNode& node);
// The Python attributes that were set on such a tensor, or null.
const PickleNode* TorchTensorAttributes(const PickleNode& node);
absl::StatusOr<TorchTensor> ParseTorchTensor(const PickleNode& node,
                                             const TorchObject& object);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_PYTORCH_TORCH_TENSOR_H_
