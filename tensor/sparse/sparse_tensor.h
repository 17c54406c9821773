#ifndef STRIDA_TENSOR_SPARSE_SPARSE_TENSOR_H_
#define STRIDA_TENSOR_SPARSE_SPARSE_TENSOR_H_

#include <cstdint>
#include <utility>

#include "absl/status/statusor.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/tensor.h"

namespace strida {

namespace internal {
struct SparseAccess;
}  // namespace internal

enum class SparseFormat : uint8_t {
  kCoo,  // Coordinates, at any rank.
  kCsr,  // Compressed rows, at rank 2.
};

// A tensor that stores only some entries; the others are zero. Entries may be
// in any order, and ones at the same position add up. Its parts are dense
// tensors on one device, which it owns. Move-only and immutable, so any number
// of threads may use one at once. The operations are in sparse_ops.h.
class SparseTensor {
 public:
  // `indices` is [rank, entries], of any integer dtype, and `values` [entries].
  // An index outside the shape is an error, as is a shape whose dense number of
  // elements does not fit in an int64.
  static absl::StatusOr<SparseTensor> Coo(Shape shape, Tensor<> indices,
                                          Tensor<> values);
  // Row r has the entries from row_offsets[r] up to row_offsets[r + 1], so the
  // offsets rise from 0 to the number of entries.
  static absl::StatusOr<SparseTensor> Csr(Shape shape, Tensor<> row_offsets,
                                          Tensor<> columns, Tensor<> values);

  SparseFormat format() const { return format_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return shape_.rank(); }
  DType dtype() const { return values_.dtype(); }
  const Device& device() const { return values_.device(); }
  int64_t num_entries() const { return values_.num_elements(); }

  TensorView<void, 1> values() const { return values_; }
  // The coordinates, [rank, entries], for COO; the columns, [entries], for CSR.
  TensorView<int64_t> indices() const { return indices_; }
  // [rows + 1] for CSR; has no value for COO.
  TensorView<int64_t, 1> row_offsets() const { return row_offsets_; }

  // A copy on `device`.
  absl::StatusOr<SparseTensor> To(const Device& device) const;
  absl::StatusOr<SparseTensor> Clone() const { return To(device()); }

 private:
  friend struct internal::SparseAccess;
  SparseTensor() = default;

  SparseFormat format_ = SparseFormat::kCoo;
  Shape shape_;
  Tensor<void, 1> values_;
  Tensor<int64_t> indices_;
  Tensor<int64_t, 1> row_offsets_;
};

namespace internal {

// Assembles parts that are known to be valid, with i64 indices.
struct SparseAccess {
  static absl::StatusOr<SparseTensor> Make(Shape shape, Tensor<> indices,
                                           Tensor<> values,
                                           Tensor<> row_offsets = {});
  static Tensor<void, 1>& Values(SparseTensor& sparse) {
    return sparse.values_;
  }
};

}  // namespace internal
}  // namespace strida

#endif  // STRIDA_TENSOR_SPARSE_SPARSE_TENSOR_H_
