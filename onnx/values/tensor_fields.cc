#include "strida/onnx/values/tensor_fields.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "google/protobuf/repeated_field.h"
#include "strida/onnx/element_type.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/serde/bytes/raw_data.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::onnx::internal {
namespace {

using ::google::protobuf::RepeatedField;
using ::strida::internal::Annotate;
using ::strida::internal::Invalid;

enum Field : uint8_t {
  kFloat,
  kDouble,
  kInt32,
  kInt64,
  kUint64,
  kString,
  kRaw
};
constexpr std::string_view kFieldNames[] = {
    "float_data",  "double_data", "int32_data", "int64_data",
    "uint64_data", "string_data", "raw_data"};

Field TypedField(DType dtype) {
  if (dtype == DType::kF32 || dtype == DType::kC64) return kFloat;
  if (dtype == DType::kF64 || dtype == DType::kC128) return kDouble;
  if (dtype == DType::kU32 || dtype == DType::kU64) return kUint64;
  return dtype == DType::kI64 ? kInt64 : kInt32;
}

// The raw bytes that one entry of the typed field stands for: an element, half
// of a complex one, or a byte of packed ones.
size_t EntrySize(DType dtype) {
  return IsComplex(dtype) ? SizeOf(dtype) / 2 : SizeOf(dtype);
}

// Whether an entry of the typed field is one element, though raw data packs
// them.
bool HasUnpackedEntries(DType dtype) { return BitWidth(dtype) == 6; }

absl::Status CheckData(const TensorProto& proto, const TensorHeader& header) {
  const int64_t sizes[] = {proto.float_data_size(),
                           proto.double_data_size(),
                           proto.int32_data_size(),
                           proto.int64_data_size(),
                           proto.uint64_data_size(),
                           proto.string_data_size(),
                           static_cast<int64_t>(proto.raw_data().size())};
  const std::optional<DType> dtype = header.type.dtype();
  Field field = kString;
  int64_t needed = header.shape.num_elements();
  if (dtype) {
    const bool is_typed = sizes[TypedField(*dtype)] > 0;
    field = is_typed ? TypedField(*dtype) : kRaw;
    if (!is_typed || !HasUnpackedEntries(*dtype))
      needed = header.raw_size / (is_typed ? EntrySize(*dtype) : 1);
  } else if (IsExternal(proto)) {
    return Invalid("data_location: strings cannot be external");
  }
  for (int other = kFloat; other <= kRaw; ++other) {
    if (sizes[other] == 0) continue;
    if (IsExternal(proto)) {
      return Invalid(kFieldNames[other], " is set, but the data is external");
    }
    if (other != field) {
      return Invalid(kFieldNames[other], " is set, but this ", header.type,
                     " tensor's data belongs in ", kFieldNames[field]);
    }
  }
  if (IsExternal(proto) || sizes[field] == needed) return absl::OkStatus();
  return Invalid(kFieldNames[field], " has ", sizes[field],
                 field == kRaw ? " bytes" : " entries", ", but ", header.type,
                 header.shape, " takes ", needed);
}

template <typename T>
absl::Status Narrow(const RepeatedField<T>& entries, DType dtype,
                    absl::Span<std::byte> raw) {
  const size_t size = EntrySize(dtype);
  if (size == sizeof(T)) {
    std::memcpy(raw.data(), entries.data(), raw.size());
    return absl::OkStatus();
  }
  if constexpr (std::is_integral_v<T>) {
    // Writers disagree on the sign of a bit pattern, so either will do.
    const T end = T{1} << (HasUnpackedEntries(dtype) ? 6 : 8 * size);
    const T lowest = std::is_signed_v<T> ? -(end / 2) : 0;
    for (int i = 0; i < entries.size(); ++i) {
      const T entry = entries[i];
      if (entry < lowest || entry >= end) {
        return Invalid(kFieldNames[TypedField(dtype)], "[", i, "] is ", entry,
                       ", which does not fit ", dtype);
      }
      std::memcpy(&raw[i * size], &entry, size);
    }
  }
  return absl::OkStatus();
}

template <typename T>
void Widen(std::string_view raw, DType dtype, RepeatedField<T>& entries) {
  const size_t size = EntrySize(dtype);
  entries.Reserve(static_cast<int>(raw.size() / size));
  for (size_t at = 0; at < raw.size(); at += size) {
    T entry{};
    std::memcpy(&entry, &raw[at], size);
    if constexpr (std::is_same_v<T, int32_t>) {
      if (dtype == DType::kI8) entry = static_cast<int8_t>(entry);
      if (dtype == DType::kI16) entry = static_cast<int16_t>(entry);
      if (dtype == DType::kBool) entry = std::min(entry, 1);
    }
    entries.Add(entry);
  }
}

}  // namespace

absl::StatusOr<DType> TensorHeader::dtype() const {
  if (const std::optional<DType> known = type.dtype()) return *known;
  if (type == ElementType::String()) {
    return Invalid("data_type is STRING: use ToStringTensor");
  }
  return absl::UnimplementedError(
      absl::StrCat("data_type ", type.code(), " is newer than IR version 14"));
}

absl::StatusOr<TensorHeader> ReadHeader(const TensorProto& proto) {
  if (proto.data_type() <= 0) {
    return Invalid("data_type is missing or undefined");
  }
  if (proto.has_segment()) {
    return Invalid("segment is set: tensors in segments are not supported");
  }
  TensorHeader header{ElementType(proto.data_type()), Shape(proto.dims())};
  const std::optional<DType> dtype = header.type.dtype();
  STRIDA_RETURN_IF_ERROR(
      Annotate("dims", header.shape.Validate(dtype ? SizeOf(*dtype) : 1)));
  if (dtype) {
    header.raw_size =
        strida::internal::PackedSize(*dtype, header.shape.num_elements());
  }
  if (dtype || header.type == ElementType::String()) {
    STRIDA_RETURN_IF_ERROR(CheckData(proto, header));
  }
  return header;
}

absl::Status CopyRaw(const TensorProto& proto, DType dtype,
                     absl::Span<std::byte> raw) {
  if (raw.empty() || !proto.raw_data().empty()) {
    std::byte* out = raw.data();
    for (const std::string_view chunk : proto.raw_data().Chunks()) {
      std::memcpy(out, chunk.data(), chunk.size());
      out += chunk.size();
    }
    return absl::OkStatus();
  }
  if (HasUnpackedEntries(dtype)) {
    std::vector<std::byte> elements(proto.int32_data_size());
    STRIDA_RETURN_IF_ERROR(
        Narrow(proto.int32_data(), dtype, absl::MakeSpan(elements)));
    strida::internal::PackBits(dtype, elements, raw);
    return absl::OkStatus();
  }
  switch (TypedField(dtype)) {
    case kFloat:
      return Narrow(proto.float_data(), dtype, raw);
    case kDouble:
      return Narrow(proto.double_data(), dtype, raw);
    case kInt64:
      return Narrow(proto.int64_data(), dtype, raw);
    case kUint64:
      return Narrow(proto.uint64_data(), dtype, raw);
    default:
      return Narrow(proto.int32_data(), dtype, raw);
  }
}

void ClearData(TensorProto& proto) {
  proto.clear_float_data();
  proto.clear_double_data();
  proto.clear_int32_data();
  proto.clear_int64_data();
  proto.clear_uint64_data();
  proto.clear_string_data();
  proto.clear_raw_data();
  if (IsExternal(proto)) {
    proto.clear_external_data();
    proto.clear_data_location();
  }
}

void AppendTyped(std::string_view raw, DType dtype, TensorProto& proto) {
  if (HasUnpackedEntries(dtype)) {
    std::vector<std::byte> elements(Shape(proto.dims()).num_elements());
    strida::internal::UnpackBits(
        dtype, {reinterpret_cast<const std::byte*>(raw.data()), raw.size()},
        absl::MakeSpan(elements));
    return Widen(strida::internal::AsChars(elements), dtype,
                 *proto.mutable_int32_data());
  }
  switch (TypedField(dtype)) {
    case kFloat:
      return Widen(raw, dtype, *proto.mutable_float_data());
    case kDouble:
      return Widen(raw, dtype, *proto.mutable_double_data());
    case kInt64:
      return Widen(raw, dtype, *proto.mutable_int64_data());
    case kUint64:
      return Widen(raw, dtype, *proto.mutable_uint64_data());
    default:
      return Widen(raw, dtype, *proto.mutable_int32_data());
  }
}

TensorProto MakeHeader(std::string_view name, ElementType type,
                       const Shape& shape) {
  TensorProto proto;
  proto.mutable_dims()->Add(shape.begin(), shape.end());
  proto.set_data_type(type.code());
  if (!name.empty()) proto.set_name(name);
  return proto;
}

}  // namespace strida::onnx::internal
