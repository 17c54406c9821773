#ifndef STRIDA_SERDE_PYTORCH_TORCH_TENSOR_H_
#define STRIDA_SERDE_PYTORCH_TORCH_TENSOR_H_

// The tensors in a pickle, told by the functions that PyTorch would call to
// rebuild them.

#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/serde/contents.h"
#include "strida/serde/numpy/npy_array.h"
#include "strida/serde/pytorch/pickle.h"
#include "strida/serde/pytorch/torch_call.h"
#include "strida/serde/pytorch/torch_object.h"
#include "strida/serde/pytorch/torch_view.h"
#include "strida/tensor/core/shape.h"

namespace strida::internal {

struct TorchTensor {
  friend bool operator==(const TorchTensor&, const TorchTensor&) = default;

  Entry entry;  // Without a name.
  // A dense tensor's one view; or a sparse one's indices, and then its values.
  // For other kinds they only say which storages it has.
  std::vector<TorchView> views;
  // For the compressed sparse layouts.
  bool compresses_columns = false;
  bool has_blocks = false;
  // For NumPy's strings, which are in the one storage.
  std::shared_ptr<const NpyArray> strings;
};

// Whether `call` stands for a tensor or an array that has data.
bool IsTorchTensor(const TorchCall& call, const TorchObject& object);
absl::StatusOr<TorchTensor> ParseTorchTensor(const TorchCall& call,
                                             const TorchObject& object);

// One that is listed but cannot be loaded.
TorchTensor OpaqueTensor(std::string_view type, const Shape& shape,
                         std::string_view advice = "");
// Reads a tuple of sizes, which errors call `what`.
absl::StatusOr<Dims> ParseDims(const PickleNode& tuple, std::string_view what);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_PYTORCH_TORCH_TENSOR_H_
