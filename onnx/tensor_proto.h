#ifndef STRIDA_ONNX_TENSOR_PROTO_H_
#define STRIDA_ONNX_TENSOR_PROTO_H_

// TensorProto to and from tensors. Errors name the field, and nothing is
// allocated until the data is known to match the dims.

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "strida/onnx/data_files.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/onnx/string_tensor.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/tensor.h"

namespace strida::onnx {

// A copy of the elements, from raw_data, the typed field or, given the model's
// `files`, external data.
absl::StatusOr<Tensor<>> ToTensor(const TensorProto& proto,
                                  const Device& device,
                                  const DataFiles& files = {});
absl::StatusOr<StringTensor> ToStringTensor(const TensorProto& proto);

enum class DataField : uint8_t {
  kRaw,    // raw_data.
  kTyped,  // float_data, int32_data and so on, by the dtype.
};

// `tensor` may have any strides and device. An empty name is left out.
absl::StatusOr<TensorProto> ToTensorProto(const TensorView<>& tensor,
                                          std::string_view name = "",
                                          DataField field = DataField::kRaw);
absl::StatusOr<TensorProto> ToTensorProto(const StringTensor& tensor,
                                          std::string_view name = "");

}  // namespace strida::onnx

#endif  // STRIDA_ONNX_TENSOR_PROTO_H_
