#ifndef STRIDA_ONNX_TYPE_PROTO_H_
#define STRIDA_ONNX_TYPE_PROTO_H_

#include "absl/status/statusor.h"
#include "strida/onnx/proto/type.pb.h"
#include "strida/onnx/type.h"

namespace strida::onnx {

// How deeply types may nest.
inline constexpr int kMaxTypeDepth = 32;

// An error names the field that is missing or wrong. A message with no kind, or
// with one that is newer than IR 14, gives the unspecified type.
absl::StatusOr<Type> ToType(const TypeProto& proto);

TypeProto ToTypeProto(const Type& type);

}  // namespace strida::onnx

#endif  // STRIDA_ONNX_TYPE_PROTO_H_
