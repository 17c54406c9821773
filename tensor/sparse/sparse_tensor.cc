#include "strida/tensor/sparse/sparse_tensor.h"

#include <cstdint>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/tensor/array/handle.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/ops/dtypes.h"
#include "strida/tensor/ops/logic.h"
#include "strida/tensor/ops/manipulation.h"
#include "strida/tensor/ops/reduction.h"
#include "strida/tensor/tensor.h"

namespace strida {
namespace {

using internal::Invalid;
using internal::SparseAccess;
using internal::TypeString;

absl::Status CheckValues(const Shape& shape, const Tensor<>& values) {
  STRIDA_RETURN_IF_ERROR(shape.Validate());
  if (!values.has_value()) return internal::NoValueError();
  if (values.rank() == 1) return absl::OkStatus();
  return Invalid("sparse values must have rank 1, not be ",
                 TypeString(values.dtype(), values.shape()));
}

// `indices` as i64, if they are integers of `shape` beside `values`.
absl::StatusOr<Tensor<>> Widen(std::string_view role, Tensor<> indices,
                               const Shape& shape, const Tensor<>& values) {
  if (!indices.has_value()) return internal::NoValueError();
  if (!IsInteger(indices.dtype()) || indices.shape() != shape) {
    return Invalid("sparse ", role, " must be integers of shape ", shape,
                   ", not ", TypeString(indices.dtype(), indices.shape()));
  }
  if (indices.device() != values.device()) {
    return Invalid("sparse ", role, " are on ", indices.device(),
                   " but the values on ", values.device());
  }
  if (indices.dtype() == DType::kI64) return indices;
  return Eval(AsType(indices, DType::kI64));
}

// The lowest and the highest of some i64.
absl::StatusOr<std::pair<int64_t, int64_t>> Extremes(const Expr& x) {
  STRIDA_ASSIGN_OR_RETURN(const auto both, Eval(Min(x), Max(x)));
  STRIDA_ASSIGN_OR_RETURN(const int64_t low, both[0].Item<int64_t>());
  STRIDA_ASSIGN_OR_RETURN(const int64_t high, both[1].Item<int64_t>());
  return std::pair(low, high);
}

absl::Status CheckRange(const Expr& indices, const Shape& shape, int axis) {
  if (indices.shape().num_elements() == 0) return absl::OkStatus();
  STRIDA_ASSIGN_OR_RETURN(const auto range, Extremes(indices));
  if (range.first >= 0 && range.second < shape[axis]) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrCat(
      "sparse index ", range.first < 0 ? range.first : range.second,
      " is out of range for axis ", axis, " of shape ", shape));
}

absl::Status CheckOffsets(const Tensor<>& offsets, int64_t entries) {
  STRIDA_ASSIGN_OR_RETURN(const auto falls,
                          Eval(Any(Slice(offsets, {Range(1, {})}) <
                                   Slice(offsets, {Range(0, -1)}))));
  STRIDA_ASSIGN_OR_RETURN(const bool any_falls, falls.Item<bool>());
  STRIDA_ASSIGN_OR_RETURN(const auto range, Extremes(offsets));
  if (!any_falls && range.first == 0 && range.second == entries) {
    return absl::OkStatus();
  }
  return Invalid("sparse row offsets must rise from 0 to ", entries);
}

}  // namespace

absl::StatusOr<SparseTensor> internal::SparseAccess::Make(
    Shape shape, Tensor<> indices, Tensor<> values, Tensor<> row_offsets) {
  SparseTensor sparse;
  sparse.shape_ = std::move(shape);
  STRIDA_ASSIGN_OR_RETURN(sparse.indices_, std::move(indices).Into<int64_t>());
  STRIDA_ASSIGN_OR_RETURN(sparse.values_, std::move(values).Into<void, 1>());
  if (row_offsets.has_value()) {
    sparse.format_ = SparseFormat::kCsr;
    STRIDA_ASSIGN_OR_RETURN(sparse.row_offsets_,
                            std::move(row_offsets).Into<int64_t, 1>());
  }
  return sparse;
}

absl::StatusOr<SparseTensor> SparseTensor::Coo(Shape shape, Tensor<> indices,
                                               Tensor<> values) {
  STRIDA_RETURN_IF_ERROR(CheckValues(shape, values));
  STRIDA_ASSIGN_OR_RETURN(indices,
                          Widen("indices", std::move(indices),
                                {shape.rank(), values.num_elements()}, values));
  for (int axis = 0; axis < shape.rank(); ++axis) {
    STRIDA_RETURN_IF_ERROR(CheckRange(Slice(indices, {axis}), shape, axis));
  }
  return SparseAccess::Make(std::move(shape), std::move(indices),
                            std::move(values));
}

absl::StatusOr<SparseTensor> SparseTensor::Csr(Shape shape,
                                               Tensor<> row_offsets,
                                               Tensor<> columns,
                                               Tensor<> values) {
  STRIDA_RETURN_IF_ERROR(CheckValues(shape, values));
  if (shape.rank() != 2)
    return Invalid("CSR needs a matrix, not shape ", shape);
  STRIDA_ASSIGN_OR_RETURN(row_offsets,
                          Widen("row offsets", std::move(row_offsets),
                                static_cast<uint64_t>(shape[0]) + 1, values));
  STRIDA_ASSIGN_OR_RETURN(
      columns, Widen("columns", std::move(columns), values.shape(), values));
  STRIDA_RETURN_IF_ERROR(CheckOffsets(row_offsets, values.num_elements()));
  STRIDA_RETURN_IF_ERROR(CheckRange(columns, shape, 1));
  return SparseAccess::Make(std::move(shape), std::move(columns),
                            std::move(values), std::move(row_offsets));
}

absl::StatusOr<SparseTensor> SparseTensor::To(const Device& device) const {
  STRIDA_ASSIGN_OR_RETURN(Tensor<> indices, indices_.To(device));
  STRIDA_ASSIGN_OR_RETURN(Tensor<> values, values_.To(device));
  Tensor<> row_offsets;
  if (format_ == SparseFormat::kCsr) {
    STRIDA_ASSIGN_OR_RETURN(row_offsets, row_offsets_.To(device));
  }
  return SparseAccess::Make(shape_, std::move(indices), std::move(values),
                            std::move(row_offsets));
}

}  // namespace strida
