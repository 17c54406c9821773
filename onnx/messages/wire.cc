#include "strida/onnx/messages/wire.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/io/coded_stream.h"

namespace strida::onnx::internal {
namespace {

using ::google::protobuf::Descriptor;
using ::google::protobuf::FieldDescriptor;
using ::google::protobuf::io::CodedInputStream;

enum WireType : uint8_t {
  kVarint = 0,
  kFixed64 = 1,
  kDelimited = 2,
  kFixed32 = 5,
};

constexpr size_t kMaxVarint = 10;

struct Fault {
  std::string path;
  std::string cause;
};

// Takes a varint off the front of `bytes`.
std::optional<uint64_t> TakeVarint(std::string_view& bytes) {
  CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                         static_cast<int>(bytes.substr(0, kMaxVarint).size()));
  uint64_t value = 0;
  if (!input.ReadVarint64(&value)) return std::nullopt;
  bytes.remove_prefix(input.CurrentPosition());
  return value;
}

bool IsWholeList(std::string_view bytes, FieldDescriptor::Type type) {
  if (type == FieldDescriptor::TYPE_FLOAT) return bytes.size() % 4 == 0;
  if (type == FieldDescriptor::TYPE_DOUBLE) return bytes.size() % 8 == 0;
  while (!bytes.empty()) {
    if (!TakeVarint(bytes)) return false;
  }
  return true;
}

std::optional<Fault> CheckMessage(std::string_view bytes,
                                  const Descriptor& type, int depth);

// Takes one value of `field`, which is null if unknown, off `bytes`.
std::optional<Fault> CheckValue(std::string_view& bytes, uint64_t wire_type,
                                const FieldDescriptor* field, int depth) {
  uint64_t size = wire_type == kFixed64 ? 8 : 4;
  if (wire_type == kVarint || wire_type == kDelimited) {
    const std::optional<uint64_t> number = TakeVarint(bytes);
    if (!number) return Fault{"", "a number is cut off or too long"};
    if (wire_type == kVarint) return std::nullopt;
    size = *number;
  } else if (wire_type != kFixed32 && wire_type != kFixed64) {
    return Fault{"", absl::StrCat("has the unusable wire type ", wire_type)};
  }
  const std::string_view value = bytes.substr(0, size);
  bytes.remove_prefix(value.size());
  const bool is_known = wire_type == kDelimited && field != nullptr;
  // A message that is cut off is searched too, for the field that was cut.
  if (is_known && field->message_type() != nullptr) {
    if (auto fault = CheckMessage(value, *field->message_type(), depth + 1)) {
      return fault;
    }
  }
  if (value.size() < size) {
    return Fault{"", absl::StrCat("needs ", size, " bytes, but only ",
                                  value.size(), " are left")};
  }
  if (is_known && field->is_packable() && !IsWholeList(value, field->type())) {
    return Fault{"", "the packed list ends inside a number"};
  }
  return std::nullopt;
}

std::optional<Fault> CheckMessage(std::string_view bytes,
                                  const Descriptor& type, int depth) {
  if (const int limit = CodedInputStream::GetDefaultRecursionLimit();
      depth > limit) {
    return Fault{"", absl::StrCat("messages nest more than ", limit, " deep")};
  }
  absl::flat_hash_map<const FieldDescriptor*, int> seen;
  while (!bytes.empty()) {
    const std::optional<uint64_t> tag = TakeVarint(bytes);
    if (!tag || *tag < 8 || *tag > UINT32_MAX) {
      return Fault{"", "a field's tag is cut off or invalid"};
    }
    const int number = static_cast<int>(*tag >> 3);
    const FieldDescriptor* field = type.FindFieldByNumber(number);
    const int index = seen[field]++;
    std::optional<Fault> fault = CheckValue(bytes, *tag & 7, field, depth);
    if (!fault) continue;
    std::string name = field != nullptr ? std::string(field->name())
                                        : absl::StrCat("field ", number);
    if (field != nullptr && field->is_repeated() && !field->is_packable()) {
      absl::StrAppend(&name, "[", index, "]");
    }
    // The first levels say where the fault is; a hundred would bury the cause.
    constexpr int kLevelsNamed = 12;
    fault->path = depth >= kLevelsNamed ? "(nested)"
                  : fault->path.empty() ? name
                                        : absl::StrCat(name, ".", fault->path);
    return fault;
  }
  return std::nullopt;
}

}  // namespace

std::string FindWireFault(std::string_view bytes, const Descriptor& type) {
  const std::optional<Fault> fault = CheckMessage(bytes, type, 0);
  if (!fault) return "Protobuf refuses its encoding";
  if (fault->path.empty()) return fault->cause;
  return absl::StrCat(fault->path, ": ", fault->cause);
}

FieldSurvey SurveyFields(std::string_view bytes) {
  FieldSurvey survey;
  for (int i = 0; i < 4096 && survey.is_intact && !bytes.empty(); ++i) {
    const uint64_t tag = TakeVarint(bytes).value_or(0);
    const uint32_t bit = tag >> 3 < 32 ? uint32_t{1} << (tag >> 3) : 0;
    if ((tag & 7) == kVarint) survey.numbers |= bit;
    if ((tag & 7) == kDelimited) survey.delimited |= bit;
    survey.is_intact = tag >= 8 && !CheckValue(bytes, tag & 7, nullptr, 0);
  }
  return survey;
}

absl::Cord Varint(uint64_t value) {
  uint8_t bytes[kMaxVarint];
  const uint8_t* end =
      google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(value,
                                                                    bytes);
  return absl::Cord(
      std::string_view(reinterpret_cast<const char*>(bytes), end - bytes));
}

absl::Cord FieldPrefix(int field, uint64_t size) {
  absl::Cord prefix = Varint(field << 3 | kDelimited);
  prefix.Append(Varint(size));
  return prefix;
}

absl::Cord FlatCord(std::string_view bytes) {
  auto copy = std::make_unique<const std::string>(bytes);
  const std::string_view view = *copy;
  return absl::MakeCordFromExternal(view, [owner = std::move(copy)] {});
}

}  // namespace strida::onnx::internal
