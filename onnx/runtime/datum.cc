#include "strida/onnx/runtime/datum.h"

#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

// A lone number as a kernel's argument, which costs no load and no upload.
template <typename T>
Expr AsNumber(const TensorView<>& constant, const Device& device) {
  STRIDA_ASSIGN_OR_RETURN(const std::vector<T> values, ReadAs<T>(constant));
  return Full(constant.shape(), values[0], constant.dtype(), device);
}

Expr Upload(const TensorView<>& constant, const Device& device) {
  const DType dtype = constant.dtype();
  if (constant.num_elements() == 1 && !IsStorageOnly(dtype)) {
    if (IsFloat(dtype)) return AsNumber<double>(constant, device);
    if (dtype < DType::kU64) return AsNumber<int64_t>(constant, device);
  }
  return constant.device() == device ? Expr(constant) : constant.To(device);
}

}  // namespace

Expr Cell::On(const Device& device) {
  if (!is_constant()) return expr_;
  const std::scoped_lock lock(upload_mutex_);
  if (!expr_.ok()) expr_ = Upload(constant_, device);
  return expr_;
}

Sequence Sequence::Append(std::shared_ptr<Cell> cell) const {
  Sequence longer = size_ == storage_->size() ? *this : Sequence(cells());
  longer.storage_->push_back(std::move(cell));
  ++longer.size_;
  return longer;
}

template <typename T>
absl::StatusOr<std::vector<T>> ReadAs(const TensorView<>& tensor) {
  if (tensor.dtype() == kDTypeOf<T>) return tensor.ToVector<T>();
  STRIDA_ASSIGN_OR_RETURN(const Tensor<T> cast,
                          Eval<T>(AsType(tensor, kDTypeOf<T>)));
  return cast.ToVector();
}
template absl::StatusOr<std::vector<int64_t>> ReadAs(const TensorView<>&);
template absl::StatusOr<std::vector<double>> ReadAs(const TensorView<>&);

}  // namespace strida::onnx::internal
