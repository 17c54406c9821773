#ifndef STRIDA_ONNX_SPARSE_PROTO_H_
#define STRIDA_ONNX_SPARSE_PROTO_H_

// SparseTensorProto to and from SparseTensor. Errors name the field.

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "strida/onnx/data_files.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/onnx/string_tensor.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/sparse/sparse_tensor.h"

namespace strida::onnx {

// A COO tensor in canonical form. As onnxruntime does, it takes indices of any
// signed type and in any order, and of those at one position the last.
absl::StatusOr<SparseTensor> ToSparseTensor(const SparseTensorProto& proto,
                                            const Device& device,
                                            const DataFiles& files = {});

// Sparse strings, made dense with "". An error if that takes more than 2^20
// elements, and more than 64 for each one that is stored.
absl::StatusOr<StringTensor> ToStringTensor(const SparseTensorProto& proto,
                                            const DataFiles& files = {});

enum class IndexForm : uint8_t {
  kCoordinates,  // [entries, rank].
  kLinear,       // [entries] positions in row-major order.
};

// The form that onnx.checker accepts: ascending int64 indices, with entries at
// one position summed. ONNX has no sparse tensor of rank 0 or with no elements.
absl::StatusOr<SparseTensorProto> ToSparseTensorProto(
    const SparseTensor& tensor, std::string_view name = "",
    IndexForm form = IndexForm::kCoordinates);

}  // namespace strida::onnx

#endif  // STRIDA_ONNX_SPARSE_PROTO_H_
