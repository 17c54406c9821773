#include "strida/onnx/messages.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <istream>
#include <ostream>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "google/protobuf/message.h"
#include "google/protobuf/message_lite.h"
#include "google/protobuf/util/message_differencer.h"
#include "strida/onnx/messages/wire.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::onnx {
namespace {

using ::google::protobuf::Message;
using ::google::protobuf::MessageLite;
using ::strida::internal::Invalid;

absl::Status Malformed(std::string_view bytes, const Message& message) {
  return Invalid("malformed ", message.GetDescriptor()->name(), ": ",
                 internal::FindWireFault(bytes, *message.GetDescriptor()));
}

// Up to `limit` bytes. It reads in blocks, so a false length allocates little.
absl::StatusOr<absl::Cord> ReadUpTo(std::istream& stream, uint64_t limit) {
  constexpr uint64_t kBlock = 1 << 16;
  absl::Cord bytes;
  while (bytes.size() < limit && stream.good()) {
    std::string block(std::min<uint64_t>(kBlock, limit - bytes.size()), '\0');
    stream.read(block.data(), static_cast<std::streamsize>(block.size()));
    block.resize(static_cast<size_t>(stream.gcount()));
    bytes.Append(block);
  }
  if (stream.fail() && !stream.eof()) {
    return absl::DataLossError("cannot read the stream");
  }
  return bytes;
}

absl::Status Write(const absl::Cord& bytes, std::ostream& stream) {
  if (stream << bytes) return absl::OkStatus();
  return absl::DataLossError("cannot write to the stream");
}

std::string_view ShortName(std::string_view name) {
  return name.substr(name.rfind('.') + 1);
}

}  // namespace

bool Equal(const Message& a, const Message& b) {
  if (a.GetDescriptor() != b.GetDescriptor()) return false;
  if (a.ByteSizeLong() != b.ByteSizeLong()) return false;
  const absl::StatusOr<absl::Cord> a_bytes = Serialize(a);
  if (a_bytes.ok()) return a_bytes == Serialize(b);
  return google::protobuf::util::MessageDifferencer::Equals(a, b);
}

absl::Status Parse(const absl::Cord& bytes, Message& message) {
  STRIDA_RETURN_IF_ERROR(internal::CheckMessageSize(bytes.size()));
  if (message.ParseFromString(bytes)) return absl::OkStatus();
  return Malformed(absl::Cord(bytes).Flatten(), message);
}

absl::Status Parse(std::string_view bytes, Message& message) {
  STRIDA_RETURN_IF_ERROR(internal::CheckMessageSize(bytes.size()));
  if (message.ParseFromString(bytes)) return absl::OkStatus();
  return Malformed(bytes, message);
}

absl::Status Parse(std::istream& stream, Message& message) {
  STRIDA_ASSIGN_OR_RETURN(const absl::Cord bytes,
                          ReadUpTo(stream, kMaxMessageBytes + 1));
  return Parse(bytes, message);
}

absl::Status ParseDelimited(std::istream& stream, Message& message) {
  uint64_t size = 0;
  for (int shift = 0;; shift += 7) {
    const int byte = stream.get();
    if (!stream.good()) {
      if (!stream.eof()) return absl::DataLossError("cannot read the stream");
      return shift == 0 ? absl::OutOfRangeError("the stream has ended")
                        : Invalid("the stream ends inside a message's length");
    }
    if (shift > 28) return Invalid("a message's length has more than 5 bytes");
    size |= static_cast<uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) break;
  }
  STRIDA_RETURN_IF_ERROR(internal::CheckMessageSize(size));
  STRIDA_ASSIGN_OR_RETURN(const absl::Cord bytes, ReadUpTo(stream, size));
  if (bytes.size() != size) {
    return Invalid("the stream ends after ", bytes.size(), " of a message's ",
                   size, " bytes");
  }
  return Parse(bytes, message);
}

absl::StatusOr<absl::Cord> Serialize(const MessageLite& message) {
  STRIDA_RETURN_IF_ERROR(internal::CheckMessageSize(message.ByteSizeLong()));
  absl::Cord bytes;
  if (message.SerializePartialToString(&bytes)) return bytes;
  return absl::InternalError("Protobuf could not write the message");
}

absl::Status Serialize(const MessageLite& message, std::ostream& stream) {
  STRIDA_ASSIGN_OR_RETURN(const absl::Cord bytes, Serialize(message));
  return Write(bytes, stream);
}

absl::Status SerializeDelimited(const MessageLite& message,
                                std::ostream& stream) {
  STRIDA_ASSIGN_OR_RETURN(absl::Cord bytes, Serialize(message));
  bytes.Prepend(internal::Varint(bytes.size()));
  return Write(bytes, stream);
}

absl::Status internal::CheckMessageSize(uint64_t size) {
  if (size <= kMaxMessageBytes) return absl::OkStatus();
  return Invalid("a message of ", size, " bytes is past Protobuf's limit of ",
                 kMaxMessageBytes, "; larger models need external data");
}

absl::Status internal::ConvertMessage(const MessageLite& from,
                                      MessageLite& to) {
  if (ShortName(from.GetTypeName()) != ShortName(to.GetTypeName())) {
    return Invalid("cannot convert ", from.GetTypeName(), " to ",
                   to.GetTypeName());
  }
  STRIDA_ASSIGN_OR_RETURN(const absl::Cord bytes, Serialize(from));
  if (to.ParseFromString(bytes)) return absl::OkStatus();
  return Invalid(from.GetTypeName(), " does not parse as ", to.GetTypeName());
}

}  // namespace strida::onnx
