#ifndef STRIDA_SERDE_PYTORCH_TORCH_SPARSE_H_
#define STRIDA_SERDE_PYTORCH_TORCH_SPARSE_H_

#include "absl/status/statusor.h"
#include "strida/serde/pytorch/torch_tensor.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/sparse/sparse_tensor.h"

namespace strida::internal {

// A plain CSR matrix stays CSR. Every other layout (CSC, blocks, batches, dense
// trailing axes) becomes COO, with an entry for each stored value.
absl::StatusOr<SparseTensor> LoadTorchSparse(const TorchTensor& tensor,
                                             const Device& device);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_PYTORCH_TORCH_SPARSE_H_
