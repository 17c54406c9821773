#include "strida/onnx/sparse_proto.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/onnx/data_files.h"
#include "strida/onnx/element_type.h"
#include "strida/onnx/messages/wire.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/onnx/string_tensor.h"
#include "strida/onnx/tensor_proto.h"
#include "strida/onnx/values/sparse_indices.h"
#include "strida/onnx/values/tensor_fields.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/sparse/sparse_ops.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"

namespace strida::onnx {
namespace {

using ::strida::internal::Annotate;
using ::strida::internal::Invalid;

// The elements of `values` at `order`, moved as bytes to suit any dtype.
absl::StatusOr<Tensor<>> Pick(const Tensor<>& values,
                              const std::vector<int64_t>& order) {
  const size_t size = SizeOf(values.dtype());
  return FillBytes(order.size(), values.dtype(), values.device(),
                   [&](absl::Span<std::byte> out) {
                     return WithBytes(values, [&](auto in) {
                       for (size_t i = 0; i < order.size(); ++i) {
                         std::memcpy(&out[i * size], &in[order[i] * size],
                                     size);
                       }
                       return absl::OkStatus();
                     });
                   });
}

int64_t Position(const int64_t* coordinates, const Shape& shape) {
  int64_t position = 0;
  for (const int64_t extent : shape) {
    position = (position * extent) + *coordinates++;
  }
  return position;
}

// [entries, rank].
absl::StatusOr<std::vector<int64_t>> Coordinates(const SparseTensor& coo) {
  return coo.indices().Transpose().ToVector();
}

}  // namespace

absl::StatusOr<SparseTensor> ToSparseTensor(const SparseTensorProto& proto,
                                            const Device& device,
                                            const DataFiles& files) {
  STRIDA_ASSIGN_OR_RETURN(const internal::SparseHeader header,
                          internal::ReadHeader(proto));
  absl::StatusOr<Tensor<>> values = ToTensor(proto.values(), device, files);
  if (!values.ok()) return Annotate("values", values.status());
  STRIDA_ASSIGN_OR_RETURN(const internal::SparseIndices read,
                          internal::ReadIndices(proto, header, files));
  const size_t count = read.order.size();
  if (count != header.num_stored || !std::ranges::is_sorted(read.order)) {
    STRIDA_ASSIGN_OR_RETURN(*values, Pick(*values, read.order));
  }
  const size_t rank = header.shape.rank();
  std::vector<int64_t> by_axis(rank * count);
  for (size_t i = 0; i < count; ++i) {
    for (size_t axis = 0; axis < rank; ++axis) {
      by_axis[(axis * count) + i] =
          read.coordinates[(read.order[i] * rank) + axis];
    }
  }
  STRIDA_ASSIGN_OR_RETURN(Tensor<> indices,
                          AsArray(by_axis, {rank, count}, device));
  return SparseTensor::Coo(header.shape, std::move(indices),
                           *std::move(values));
}

absl::StatusOr<StringTensor> ToStringTensor(const SparseTensorProto& proto,
                                            const DataFiles& files) {
  STRIDA_ASSIGN_OR_RETURN(const internal::SparseHeader header,
                          internal::ReadHeader(proto));
  STRIDA_RETURN_IF_ERROR(Annotate("dims", header.shape.Validate()));
  STRIDA_ASSIGN_OR_RETURN(StringTensor stored, ToStringTensor(proto.values()));
  const int64_t count = header.shape.num_elements();
  if (count > std::max<int64_t>(1 << 20, 64 * header.num_stored)) {
    return Invalid("dims: ", header.shape, " is too large for ",
                   header.num_stored, " strings to be made dense");
  }
  STRIDA_ASSIGN_OR_RETURN(const internal::SparseIndices read,
                          internal::ReadIndices(proto, header, files));
  StringTensor dense{header.shape, std::vector<std::string>(count)};
  for (const int64_t i : read.order) {
    const int64_t* coordinates = &read.coordinates[i * header.shape.rank()];
    dense.values[Position(coordinates, header.shape)] =
        std::move(stored.values[i]);
  }
  return dense;
}

absl::StatusOr<SparseTensorProto> ToSparseTensorProto(
    const SparseTensor& tensor, std::string_view name, IndexForm form) {
  const Shape& shape = tensor.shape();
  if (shape.rank() == 0 || std::ranges::min(shape) == 0) {
    return Invalid("ONNX cannot hold a sparse tensor of shape ", shape);
  }
  STRIDA_ASSIGN_OR_RETURN(SparseTensor coo, ToCoo(tensor));
  STRIDA_ASSIGN_OR_RETURN(std::vector<int64_t> indices, Coordinates(coo));
  // Summing is left out where it can be, as some dtypes do not compute.
  if (!internal::IsAscending(indices, shape.rank())) {
    STRIDA_ASSIGN_OR_RETURN(coo, Canonicalize(coo));
    STRIDA_ASSIGN_OR_RETURN(indices, Coordinates(coo));
  }
  Shape indices_shape = {coo.num_entries(), shape.rank()};
  if (form == IndexForm::kLinear) {
    STRIDA_RETURN_IF_ERROR(shape.Validate());
    for (int64_t i = 0; i < coo.num_entries(); ++i) {
      indices[i] = Position(&indices[i * shape.rank()], shape);
    }
    indices.resize(coo.num_entries());
    indices_shape = {coo.num_entries()};
  }
  SparseTensorProto proto;
  proto.mutable_dims()->Add(shape.begin(), shape.end());
  STRIDA_ASSIGN_OR_RETURN(*proto.mutable_values(),
                          ToTensorProto(coo.values(), name));
  *proto.mutable_indices() =
      internal::MakeHeader("", ElementType(TensorProto::INT64), indices_shape);
  proto.mutable_indices()->set_raw_data(internal::FlatCord(
      std::string_view(reinterpret_cast<const char*>(indices.data()),
                       indices.size() * sizeof(int64_t))));
  return proto;
}

}  // namespace strida::onnx
