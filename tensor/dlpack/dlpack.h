#ifndef STRIDA_TENSOR_DLPACK_DLPACK_H_
#define STRIDA_TENSOR_DLPACK_DLPACK_H_

// DLPack 1.x in and out, with no copy, for tensors in host memory.

#include <memory>

#include "absl/status/statusor.h"
#include "dlpack/dlpack.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/tensor.h"

namespace strida {

struct DlpackDeleter {
  void operator()(DLManagedTensorVersioned* managed) const {
    if (managed->deleter != nullptr) managed->deleter(managed);
  }
};
// Owns a DLPack tensor. Hand it to a consumer with release().
using DlpackPtr = std::unique_ptr<DLManagedTensorVersioned, DlpackDeleter>;

// Shares a tensor's memory, which stays alive until the consumer calls the
// deleter. The first marks it read-only. The quantized dtypes have no DLPack
// type, and kinds of fewer than 8 bits are marked as padded to a byte.
absl::StatusOr<DlpackPtr> ToDlpack(const TensorView<>& tensor);
absl::StatusOr<DlpackPtr> ToDlpackMut(const TensorMut<>& tensor);

// A window on the producer's memory, on `device`, which is a host device. The
// deleter is called when nothing uses the memory any more, or on an error. The
// second refuses a tensor that is marked read-only.
absl::StatusOr<TensorView<>> FromDlpack(DlpackPtr managed,
                                        const Device& device);
absl::StatusOr<TensorMut<>> FromDlpackMut(DlpackPtr managed,
                                          const Device& device);

}  // namespace strida

#endif  // STRIDA_TENSOR_DLPACK_DLPACK_H_
