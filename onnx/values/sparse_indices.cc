#include "strida/onnx/values/sparse_indices.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/onnx/data_files.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/onnx/values/tensor_fields.h"
#include "strida/serde/input.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::onnx::internal {
namespace {

using ::strida::internal::Annotate;
using ::strida::internal::Invalid;

absl::Status CheckIndices(const TensorProto& proto,
                          const SparseHeader& sparse) {
  STRIDA_ASSIGN_OR_RETURN(const TensorHeader header, ReadHeader(proto));
  const DType dtype = header.type.dtype().value_or(DType::kF32);
  if (KindOf(dtype) != DTypeKind::kSigned || IsStorageOnly(dtype)) {
    return Invalid("data_type is ", header.type, ", not a signed integer");
  }
  const Shape linear = {sparse.num_stored};
  const Shape coordinates = {sparse.num_stored, sparse.shape.rank()};
  if (header.shape == coordinates) return absl::OkStatus();
  // Positions must be able to count the elements.
  if (header.shape == linear) return sparse.shape.Validate();
  return Invalid("dims is ", header.shape, ", not ", linear, " or ",
                 coordinates);
}

// The elements of a checked tensor of signed integers.
absl::StatusOr<std::vector<int64_t>> ReadIntegers(const TensorProto& proto,
                                                  const DataFiles& files) {
  STRIDA_ASSIGN_OR_RETURN(const TensorHeader header, ReadHeader(proto));
  STRIDA_ASSIGN_OR_RETURN(const DType dtype, header.dtype());
  STRIDA_ASSIGN_OR_RETURN(const std::optional<Input> part, files.Find(proto));
  std::vector<std::byte> raw(header.raw_size);
  STRIDA_RETURN_IF_ERROR(part ? part->Read(0, absl::MakeSpan(raw))
                              : CopyRaw(proto, dtype, absl::MakeSpan(raw)));
  std::vector<int64_t> integers(header.shape.num_elements());
  const size_t size = SizeOf(dtype);
  const size_t spare_bits = 64 - (8 * size);
  for (size_t i = 0; i < integers.size(); ++i) {
    std::memcpy(&integers[i], &raw[i * size], size);
    integers[i] = integers[i] << spare_bits >> spare_bits;
  }
  return integers;
}

absl::StatusOr<std::vector<int64_t>> ReadCoordinates(const TensorProto& proto,
                                                     const Shape& shape,
                                                     const DataFiles& files) {
  STRIDA_ASSIGN_OR_RETURN(std::vector<int64_t> integers,
                          ReadIntegers(proto, files));
  const bool is_linear = proto.dims_size() == 1;
  const size_t rank = shape.rank();
  for (size_t i = 0; i < integers.size(); ++i) {
    const int64_t end = is_linear ? shape.num_elements() : shape[i % rank];
    if (integers[i] < 0 || integers[i] >= end) {
      return Invalid("entry ", is_linear ? i : i / rank, " has the index ",
                     integers[i], ", which is outside ", shape);
    }
  }
  if (!is_linear) return integers;
  std::vector<int64_t> coordinates(integers.size() * rank);
  for (size_t i = 0; i < integers.size(); ++i) {
    for (size_t axis = rank; axis-- > 0;) {
      coordinates[(i * rank) + axis] = integers[i] % shape[axis];
      integers[i] /= shape[axis];
    }
  }
  return coordinates;
}

absl::Span<const int64_t> Row(const std::vector<int64_t>& coordinates,
                              size_t rank, size_t row) {
  return absl::MakeConstSpan(coordinates).subspan(row * rank, rank);
}

}  // namespace

absl::StatusOr<SparseHeader> ReadHeader(const SparseTensorProto& proto) {
  if (!proto.has_values()) return Invalid("values is missing");
  const absl::StatusOr<TensorHeader> values = ReadHeader(proto.values());
  if (!values.ok()) return Annotate("values", values.status());
  if (values->shape.rank() != 1) {
    return Invalid("values: dims is ", values->shape, ", not of rank 1");
  }
  if (proto.dims().empty() || proto.dims_size() > kMaxRank) {
    return Invalid("dims has ", proto.dims_size(), " entries, not 1 to ",
                   kMaxRank);
  }
  SparseHeader header{values->type, Shape(proto.dims()), values->shape[0]};
  if (std::ranges::min(proto.dims()) < 0) {
    return Invalid("dims: ", header.shape, " has a negative extent");
  }
  if (proto.has_indices()) {
    STRIDA_RETURN_IF_ERROR(
        Annotate("indices", CheckIndices(proto.indices(), header)));
  } else if (header.num_stored > 0) {
    return Invalid("indices is missing");
  }
  return header;
}

absl::StatusOr<SparseIndices> ReadIndices(const SparseTensorProto& proto,
                                          const SparseHeader& header,
                                          const DataFiles& files) {
  if (header.num_stored == 0) return SparseIndices();
  auto coordinates = ReadCoordinates(proto.indices(), header.shape, files);
  if (!coordinates.ok()) return Annotate("indices", coordinates.status());
  std::vector<int64_t> order(header.num_stored);
  std::iota(order.begin(), order.end(), 0);
  if (const int rank = header.shape.rank(); !IsAscending(*coordinates, rank)) {
    const auto row = [&](int64_t i) { return Row(*coordinates, rank, i); };
    // Later entries go first, since `unique` keeps the first of its equals.
    std::ranges::sort(order, [&](int64_t a, int64_t b) {
      return row(a) == row(b) ? a > b : row(a) < row(b);
    });
    order.erase(std::ranges::unique(order, {}, row).begin(), order.end());
  }
  return SparseIndices{*std::move(coordinates), std::move(order)};
}

bool IsAscending(const std::vector<int64_t>& coordinates, int rank) {
  for (size_t i = 1; i * rank < coordinates.size(); ++i) {
    if (Row(coordinates, rank, i - 1) >= Row(coordinates, rank, i)) {
      return false;
    }
  }
  return true;
}

}  // namespace strida::onnx::internal
