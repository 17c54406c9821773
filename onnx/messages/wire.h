#ifndef STRIDA_ONNX_MESSAGES_WIRE_H_
#define STRIDA_ONNX_MESSAGES_WIRE_H_

// Protobuf's encoding, for the questions that its parser does not answer.

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/cord.h"
#include "google/protobuf/descriptor.h"

namespace strida::onnx::internal {

// Where and why `bytes`, which Protobuf has refused, are not a message of
// `type`. Protobuf itself says only that they are not.
std::string FindWireFault(std::string_view bytes,
                          const google::protobuf::Descriptor& type);

// Which of the fields numbered below 32 occur at a message's top level.
struct FieldSurvey {
  bool HasNumber(int field) const { return (numbers >> field & 1) != 0; }
  bool HasBytes(int field) const { return (delimited >> field & 1) != 0; }

  uint32_t numbers = 0;    // As a varint.
  uint32_t delimited = 0;  // As a string, a message or a packed list.
  bool is_intact = true;   // As far as was looked.
};
// Looks at no more than the first few thousand fields.
FieldSurvey SurveyFields(std::string_view bytes);

// A varint, as goes before a length-delimited message.
absl::Cord Varint(uint64_t value);
// What goes before `size` bytes of a length-delimited field.
absl::Cord FieldPrefix(int field, uint64_t size);

// A copy in one piece, where Cord's constructor would make one for each 4 kB.
absl::Cord FlatCord(std::string_view bytes);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_MESSAGES_WIRE_H_
