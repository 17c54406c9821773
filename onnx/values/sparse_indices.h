#ifndef STRIDA_ONNX_VALUES_SPARSE_INDICES_H_
#define STRIDA_ONNX_VALUES_SPARSE_INDICES_H_

// The shape and indices of a SparseTensorProto. Errors name the field.

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/onnx/data_files.h"
#include "strida/onnx/element_type.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/tensor/core/shape.h"

namespace strida::onnx::internal {

struct SparseHeader {
  ElementType type;
  Shape shape;
  int64_t num_stored = 0;
};

// Checks, in constant time, that the values, indices and dims fit together.
absl::StatusOr<SparseHeader> ReadHeader(const SparseTensorProto& proto);

struct SparseIndices {
  // Each stored value's coordinates: [num_stored, rank], all inside the shape.
  std::vector<int64_t> coordinates;
  // The values that count, in row-major order: the last at each position.
  std::vector<int64_t> order;
};
absl::StatusOr<SparseIndices> ReadIndices(const SparseTensorProto& proto,
                                          const SparseHeader& header,
                                          const DataFiles& files);

// Whether the rows of `coordinates`, each `rank` long, strictly ascend.
bool IsAscending(const std::vector<int64_t>& coordinates, int rank);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_VALUES_SPARSE_INDICES_H_
