#include "strida/onnx/runtime/datum.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/os/fork.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/sparse/sparse_ops.h"
#include "strida/tensor/sparse/sparse_tensor.h"

namespace strida::onnx::internal {
namespace {

// A lone number as a kernel's argument, which costs no load and no upload.
template <typename T>
Expr AsNumber(const TensorView<>& constant, const Device& device) {
  STRIDA_ASSIGN_OR_RETURN(const std::vector<T> values, ReadAs<T>(constant));
  return Full(constant.shape(), values[0], constant.dtype(), device);
}

std::optional<Expr> AsNumber(const TensorView<>& constant,
                             const Device& device) {
  const DType dtype = constant.dtype();
  if (constant.num_elements() != 1 || IsStorageOnly(dtype)) return {};
  if (IsFloat(dtype)) return AsNumber<double>(constant, device);
  if (dtype < DType::kU64) return AsNumber<int64_t>(constant, device);
  return {};
}

}  // namespace

Cell::Cell(std::shared_ptr<const SparseTensor> sparse)
    : is_packed_(true), expr_(ToDense(*sparse)), sparse_(std::move(sparse)) {}

Expr Cell::On(const Device& device) {
  if (!tensor_.has_value()) return expr_;
  if (const os::ForkSafeLock lock(upload_mutex_); expr_.ok()) return expr_;
  std::optional<Expr> expr;
  if (is_constant_) expr = AsNumber(tensor_, device);
  if (!expr) expr = TensorOn(device);
  const os::ForkSafeLock lock(upload_mutex_);
  return expr_ = *std::move(expr);
}

Expr Cell::TransposedOn(const Device& device) {
  return transposed_.ok() ? transposed_ : Transpose(On(device));
}

Expr Cell::TakenOn(const Device& device, const Expr& indices, int axis) {
  return taker_ ? taker_(indices, axis) : Take(On(device), indices, axis);
}

absl::StatusOr<TensorView<>> Cell::TensorOn(const Device& device) {
  if (tensor_.device() == device) return tensor_;
  const os::ForkSafeLock lock(upload_mutex_);
  if (uploaded_ == nullptr) {
    STRIDA_ASSIGN_OR_RETURN(const Tensor<> copy, tensor_.To(device));
    uploaded_ = std::make_unique<TensorView<>>(copy);
  }
  return *uploaded_;
}

void Cell::Resolve(const TensorView<>& value) {
  tensor_ = value;
  expr_ = {};
}

void Cell::HoldPacked(const Expr& packed, bool transposed) {
  if (transposed) transposed_ = packed;
  expr_ = transposed ? Transpose(packed) : packed;
  tensor_ = {};
  uploaded_ = nullptr;
  is_constant_ = false;
  is_packed_ = true;
}

void Cell::HoldConstant(const TensorView<>& value) {
  Resolve(value);
  sparse_ = nullptr;
  is_packed_ = false;
  is_constant_ = true;
}

void Cell::HoldTable(Expr values, Taker taker) {
  expr_ = std::move(values);
  taker_ = std::move(taker);
  is_packed_ = true;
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
