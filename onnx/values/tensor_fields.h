#ifndef STRIDA_ONNX_VALUES_TENSOR_FIELDS_H_
#define STRIDA_ONNX_VALUES_TENSOR_FIELDS_H_

// The fields in which a TensorProto keeps its elements. "Raw" bytes are laid
// out as in raw_data. Errors name the field.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/onnx/element_type.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace strida::onnx::internal {

inline bool IsExternal(const TensorProto& proto) {
  return proto.data_location() == TensorProto::EXTERNAL;
}

struct TensorHeader {
  // An error for strings and unknown types.
  absl::StatusOr<DType> dtype() const;

  ElementType type;
  Shape shape;
  int64_t raw_size = 0;  // 0 for strings and unknown types.
};

// Checks, in constant time, that the data in the message is exactly what its
// type and dims call for.
absl::StatusOr<TensorHeader> ReadHeader(const TensorProto& proto);

// Fills `raw` from the data in a message whose header says `dtype` and that
// raw size.
absl::Status CopyRaw(const TensorProto& proto, DType dtype,
                     absl::Span<std::byte> raw);

// Removes the data, or the pointer to it, and leaves everything else.
void ClearData(TensorProto& proto);

// Appends `raw` to the typed field that ONNX prescribes for `dtype`.
void AppendTyped(std::string_view raw, DType dtype, TensorProto& proto);

// A message with no data yet. An empty name is left out.
TensorProto MakeHeader(std::string_view name, ElementType type,
                       const Shape& shape);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_VALUES_TENSOR_FIELDS_H_
