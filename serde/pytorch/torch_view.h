#ifndef STRIDA_SERDE_PYTORCH_TORCH_VIEW_H_
#define STRIDA_SERDE_PYTORCH_TORCH_VIEW_H_

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/serde/pytorch/torch_storage.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/tensor.h"

namespace strida::internal {

// A strided window that lies within its storage.
struct TorchView {
  // Checks `window` against the storage and the dtype, and makes it the layout.
  // Its offset counts from the element `base`.
  absl::Status Place(Layout window, int64_t base = 0);

  absl::StatusOr<Tensor<>> Load(const Device& device) const;
  absl::StatusOr<TensorView<>> Map(const Device& device) const;
  // The layout's, but with packed elements counted singly.
  Shape shape() const;

  friend bool operator==(const TorchView&, const TorchView&) = default;

  std::shared_ptr<TorchStorage> storage;
  DType dtype = DType::kU8;  // As stored.
  Layout layout;
  bool is_big_endian = false;
  // PyTorch applies these lazily, and saves the elements without them.
  bool is_conjugated = false;
  bool is_negated = false;
  // A bf16 tensor that was saved through NumPy is stored as f32.
  bool is_widened_bf16 = false;
};

}  // namespace strida::internal

#endif  // STRIDA_SERDE_PYTORCH_TORCH_VIEW_H_
