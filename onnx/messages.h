#ifndef STRIDA_ONNX_MESSAGES_H_
#define STRIDA_ONNX_MESSAGES_H_

// What the generated messages in onnx/proto lack: equality, parsing whose
// errors name the field, and hand-over to and from upstream ONNX's classes.
// Copy, merge, clear, sizes and unknown fields are Protobuf's own methods.

#include <cstdint>
#include <iosfwd>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "google/protobuf/message.h"
#include "google/protobuf/message_lite.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::onnx {

// Protobuf's limit. It also refuses messages that nest more than 100 deep.
inline constexpr int64_t kMaxMessageBytes = INT32_MAX;

// Whether the two would be written as the same bytes, unknown fields included.
// So a NaN equals itself, and a field set to its default differs from none.
bool Equal(const google::protobuf::Message& a,
           const google::protobuf::Message& b);

// Replaces `message` with what `bytes` hold. From a Cord, a tensor's raw_data
// shares the Cord's memory. An error reads, for example,
// "graph.initializer[3].raw_data: needs 4096 bytes, but only 12 are left".
absl::Status Parse(const absl::Cord& bytes, google::protobuf::Message& message);
absl::Status Parse(std::string_view bytes, google::protobuf::Message& message);
// Reads to the end of the stream.
absl::Status Parse(std::istream& stream, google::protobuf::Message& message);
// Reads a length and then a message, and nothing after it. At the end of the
// stream the error is OutOfRange.
absl::Status ParseDelimited(std::istream& stream,
                            google::protobuf::Message& message);

// The result shares the memory of large raw_data fields.
absl::StatusOr<absl::Cord> Serialize(
    const google::protobuf::MessageLite& message);
absl::Status Serialize(const google::protobuf::MessageLite& message,
                       std::ostream& stream);
absl::Status SerializeDelimited(const google::protobuf::MessageLite& message,
                                std::ostream& stream);

namespace internal {
absl::Status CheckMessageSize(uint64_t size);
absl::Status ConvertMessage(const google::protobuf::MessageLite& from,
                            google::protobuf::MessageLite& to);
}  // namespace internal

// The same message as a class of the same name in another schema, such as
// upstream's, full or lite. Nothing is lost, since unknown fields travel too.
//   ConvertMessage<strida::onnx::TensorProto>(upstream_tensor)
//   ConvertMessage<::onnx::TensorProto>(our_tensor)
template <typename To>
absl::StatusOr<To> ConvertMessage(const google::protobuf::MessageLite& from) {
  To to;
  STRIDA_RETURN_IF_ERROR(internal::ConvertMessage(from, to));
  return to;
}

}  // namespace strida::onnx

#endif  // STRIDA_ONNX_MESSAGES_H_
