#include "strida/onnx/tensor_proto.h"

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/onnx/data_files.h"
#include "strida/onnx/element_type.h"
#include "strida/onnx/messages.h"
#include "strida/onnx/messages/wire.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/onnx/string_tensor.h"
#include "strida/onnx/values/tensor_fields.h"
#include "strida/serde/bytes/raw_data.h"
#include "strida/serde/input.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/tensor.h"

namespace strida::onnx {

using ::strida::internal::Invalid;

absl::StatusOr<Tensor<>> ToTensor(const TensorProto& proto,
                                  const Device& device,
                                  const DataFiles& files) {
  STRIDA_ASSIGN_OR_RETURN(const internal::TensorHeader header,
                          internal::ReadHeader(proto));
  STRIDA_ASSIGN_OR_RETURN(const DType dtype, header.dtype());
  STRIDA_ASSIGN_OR_RETURN(const std::optional<Input> part, files.Find(proto));
  if (part)
    return strida::internal::LoadRaw(*part, dtype, header.shape, device);
  return FillBytes(header.shape, dtype, device, [&](absl::Span<std::byte> out) {
    if (BitWidth(dtype) >= 8) return internal::CopyRaw(proto, dtype, out);
    std::vector<std::byte> packed(header.raw_size);
    STRIDA_RETURN_IF_ERROR(
        internal::CopyRaw(proto, dtype, absl::MakeSpan(packed)));
    strida::internal::UnpackBits(dtype, packed, out);
    return absl::OkStatus();
  });
}

absl::StatusOr<StringTensor> ToStringTensor(const TensorProto& proto) {
  STRIDA_ASSIGN_OR_RETURN(internal::TensorHeader header,
                          internal::ReadHeader(proto));
  if (header.type != ElementType::String()) {
    return Invalid("data_type is ", header.type, ", not string");
  }
  return StringTensor{std::move(header.shape),
                      {proto.string_data().begin(), proto.string_data().end()}};
}

absl::StatusOr<TensorProto> ToTensorProto(const TensorView<>& tensor,
                                          std::string_view name,
                                          DataField field) {
  STRIDA_ASSIGN_OR_RETURN(const ElementType type,
                          ElementType::Of(tensor.dtype()));
  // Only raw_data can move to an external file, so only it may be larger.
  if (field == DataField::kTyped) {
    STRIDA_RETURN_IF_ERROR(internal::CheckMessageSize(tensor.num_bytes()));
  }
  TensorProto proto = internal::MakeHeader(name, type, tensor.shape());
  STRIDA_RETURN_IF_ERROR(
      strida::internal::WithRaw(tensor, [&](std::string_view raw) {
        if (field == DataField::kRaw) {
          proto.set_raw_data(internal::FlatCord(raw));
        } else {
          internal::AppendTyped(raw, tensor.dtype(), proto);
        }
        return absl::OkStatus();
      }));
  return proto;
}

absl::StatusOr<TensorProto> ToTensorProto(const StringTensor& tensor,
                                          std::string_view name) {
  STRIDA_RETURN_IF_ERROR(tensor.shape.Validate());
  if (std::cmp_not_equal(tensor.values.size(), tensor.shape.num_elements())) {
    return Invalid(tensor.values.size(), " strings do not fill ", tensor.shape);
  }
  TensorProto proto =
      internal::MakeHeader(name, ElementType::String(), tensor.shape);
  proto.mutable_string_data()->Add(tensor.values.begin(), tensor.values.end());
  return proto;
}

}  // namespace strida::onnx
