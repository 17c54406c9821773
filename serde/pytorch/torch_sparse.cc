#include "strida/serde/pytorch/torch_sparse.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "strida/serde/bytes/strided_data.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/memory.h"

namespace strida::internal {
namespace {

using Indices = std::vector<int64_t>;

absl::Status Mismatch() {
  return Invalid("its indices, values and size do not fit one another");
}

absl::StatusOr<Indices> LoadIndices(const TorchView& view,
                                    const Device& device) {
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> tensor, view.Load(device));
  if (tensor.dtype() != DType::kI32) return tensor.ToVector<int64_t>();
  STRIDA_ASSIGN_OR_RETURN(const auto narrow, tensor.ToVector<int32_t>());
  return Indices(narrow.begin(), narrow.end());
}

// Builds COO indices axis by axis, for values of shape `values` in row-major
// order.
class Coordinates {
 public:
  explicit Coordinates(const Shape& values)
      : values_(Layout::Contiguous(values)),
        count_(values_.shape.num_elements()) {}

  // The next coordinate is the value's own along `axis`.
  void AddAxis(int axis) {
    for (int64_t i = 0; i < count_; ++i) indices_.push_back(Along(axis, i));
  }
  // The next coordinate is from `table`, which has an item for each position
  // along the axes up to `last_axis`. With a `block_axis`, items count blocks.
  void AddLookup(const int64_t* table, int last_axis, int block_axis = -1) {
    for (int64_t i = 0; i < count_; ++i) {
      const int64_t item = table[i / values_.strides[last_axis]];
      indices_.push_back(block_axis < 0 ? item
                                        : (item * values_.shape[block_axis]) +
                                              Along(block_axis, i));
    }
  }
  Indices Finish() && { return std::move(indices_); }

 private:
  int64_t Along(int axis, int64_t i) const {
    return i / values_.strides[axis] % values_.shape[axis];
  }

  Layout values_;
  int64_t count_;
  Indices indices_;
};

// Indices are [sparse axes, entries], and values [entries, dense axes...].
absl::StatusOr<Indices> FromCoo(const TorchTensor& tensor,
                                const Device& device) {
  const Shape indices = tensor.views[0].shape();
  const Shape values = tensor.views[1].shape();
  if (indices.rank() != 2 || values.rank() < 1 || indices[1] != values[0] ||
      indices[0] != tensor.entry.shape.rank() - (values.rank() - 1)) {
    return Mismatch();
  }
  STRIDA_ASSIGN_OR_RETURN(Indices stored, LoadIndices(tensor.views[0], device));
  if (values.rank() == 1) return stored;
  Coordinates coordinates(values);
  for (int64_t axis = 0; axis < indices[0]; ++axis) {
    coordinates.AddLookup(stored.data() + (axis * indices[1]), 0);
  }
  for (int axis = 1; axis < values.rank(); ++axis) coordinates.AddAxis(axis);
  return std::move(coordinates).Finish();
}

// The line of each entry, from each batch's `width` offsets.
absl::StatusOr<Indices> Decompress(const Indices& offsets, int64_t width,
                                   int64_t entries) {
  Indices lines;
  for (auto batch = offsets.begin(); batch != offsets.end(); batch += width) {
    if (batch[0] != 0 || batch[width - 1] != entries ||
        !std::is_sorted(batch, batch + width)) {
      return Invalid("its offsets do not rise from 0 to ", entries);
    }
    for (int64_t line = 0; line + 1 < width; ++line) {
      lines.insert(lines.end(), batch[line + 1] - batch[line], line);
    }
  }
  return lines;
}

// Offsets are [batch..., lines + 1], indices [batch..., entries], and values
// [batch..., entries, block..., dense axes...].
absl::StatusOr<Indices> FromCompressed(const TorchTensor& tensor,
                                       const Device& device) {
  const Shape offsets = tensor.views[0].shape();
  const Shape indices = tensor.views[1].shape();
  const Shape values = tensor.views[2].shape();
  const int batch = indices.rank() - 1;
  const int first_dense = batch + (tensor.has_blocks ? 3 : 1);
  if (batch < 0 || offsets.rank() != indices.rank() || offsets[batch] < 1 ||
      values.rank() < first_dense ||
      tensor.entry.shape.rank() != batch + 2 + values.rank() - first_dense ||
      !std::equal(indices.begin(), indices.end(), values.begin()) ||
      !std::equal(indices.begin(), indices.end() - 1, offsets.begin())) {
    return Mismatch();
  }
  STRIDA_ASSIGN_OR_RETURN(Indices columns,
                          LoadIndices(tensor.views[1], device));
  STRIDA_ASSIGN_OR_RETURN(Indices rows, LoadIndices(tensor.views[0], device));
  STRIDA_ASSIGN_OR_RETURN(rows,
                          Decompress(rows, offsets[batch], indices[batch]));
  if (tensor.compresses_columns) std::swap(rows, columns);

  Coordinates coordinates(values);
  for (int axis = 0; axis < batch; ++axis) coordinates.AddAxis(axis);
  for (const int side : {0, 1}) {
    const Indices& table = side == 0 ? rows : columns;
    const int block_axis = tensor.has_blocks ? batch + 1 + side : -1;
    const int64_t block =
        tensor.has_blocks ? std::max<int64_t>(values[block_axis], 1) : 1;
    const int64_t limit = tensor.entry.shape[batch + side] / block;
    if (std::ranges::any_of(table,
                            [&](int64_t i) { return i < 0 || i >= limit; })) {
      return Invalid("an index is outside its size ", tensor.entry.shape);
    }
    coordinates.AddLookup(table.data(), batch, block_axis);
  }
  for (int axis = first_dense; axis < values.rank(); ++axis) {
    coordinates.AddAxis(axis);
  }
  return std::move(coordinates).Finish();
}

// Every value gets a coordinate along every axis, and the values and indices
// may themselves be expanded.
absl::Status CheckCoordinatesFit(const TorchTensor& tensor) {
  int64_t stored = 0;
  int64_t count = tensor.entry.num_stored * tensor.entry.shape.rank();
  for (const TorchView& view : tensor.views) {
    stored += static_cast<int64_t>(view.storage->member().size);
    count = std::max(count, view.shape().num_elements());
  }
  return CheckExpansion(stored, std::min(count, INT64_MAX / 8) * 8);
}

}  // namespace

absl::StatusOr<SparseTensor> LoadTorchSparse(const TorchTensor& tensor,
                                             const Device& device) {
  const Entry& entry = tensor.entry;
  STRIDA_RETURN_IF_ERROR(CheckCoordinatesFit(tensor));
  STRIDA_ASSIGN_OR_RETURN(Tensor<> values, tensor.views.back().Load(device));
  if (entry.sparse_format == SparseFormat::kCsr) {
    STRIDA_ASSIGN_OR_RETURN(Tensor<> offsets, tensor.views[0].Load(device));
    STRIDA_ASSIGN_OR_RETURN(Tensor<> columns, tensor.views[1].Load(device));
    return SparseTensor::Csr(entry.shape, std::move(offsets),
                             std::move(columns), std::move(values));
  }
  STRIDA_ASSIGN_OR_RETURN(const Indices coordinates,
                          tensor.views.size() == 2
                              ? FromCoo(tensor, device)
                              : FromCompressed(tensor, device));
  STRIDA_ASSIGN_OR_RETURN(
      Tensor<> indices,
      AsArray(coordinates, {entry.shape.rank(), entry.num_stored}, device));
  if (values.rank() != 1) {
    STRIDA_ASSIGN_OR_RETURN(TensorCow<> flat, values.Reshape(entry.num_stored));
    STRIDA_ASSIGN_OR_RETURN(values, std::move(flat).IntoOwned());
  }
  return SparseTensor::Coo(entry.shape, std::move(indices), std::move(values));
}

}  // namespace strida::internal
