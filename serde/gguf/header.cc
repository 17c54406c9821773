#include "strida/serde/gguf/header.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <optional>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "strida/serde/bytes/little_endian.h"
#include "strida/serde/bytes/text.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

using Kind = MetadataValue::Kind;

constexpr uint64_t kMaxHeaderBytes = 100'000'000;
constexpr uint64_t kMaxKeys = 1 << 16;
constexpr uint64_t kMaxInnerArrays = 1 << 18;  // In a whole header.
constexpr int kMaxDepth = 16;
constexpr uint64_t kMaxAxes = 8;
constexpr int64_t kMaxAlignment = 1 << 20;
constexpr uint64_t kDefaultAlignment = 32;
constexpr uint32_t kVersion = 3;

// The types of values, by their number in a file.
struct ValueType {
  Kind kind;
  DType dtype = DType::kU8;
};
constexpr ValueType kValueTypes[] = {{Kind::kNumbers, DType::kU8},
                                     {Kind::kNumbers, DType::kI8},
                                     {Kind::kNumbers, DType::kU16},
                                     {Kind::kNumbers, DType::kI16},
                                     {Kind::kNumbers, DType::kU32},
                                     {Kind::kNumbers, DType::kI32},
                                     {Kind::kNumbers, DType::kF32},
                                     {Kind::kNumbers, DType::kBool},
                                     {Kind::kStrings},
                                     {Kind::kArrays},
                                     {Kind::kNumbers, DType::kU64},
                                     {Kind::kNumbers, DType::kI64},
                                     {Kind::kNumbers, DType::kF64}};
constexpr uint32_t kArrayType = 9;

absl::Status TooDeep() {
  return Invalid("arrays are nested more than ", kMaxDepth, " deep");
}

class Parser {
 public:
  explicit Parser(std::string_view bytes)
      : bytes_(bytes.substr(0, kMaxHeaderBytes)),
        is_capped_(bytes.size() > kMaxHeaderBytes) {}

  uint64_t position() const { return position_; }

  absl::StatusOr<GgufHeader> Header() {
    STRIDA_RETURN_IF_ERROR(Signature());
    // Each takes at least its fixed fields.
    STRIDA_ASSIGN_OR_RETURN(const uint64_t tensors,
                            Count("tensors", 24, kMaxGgufTensors));
    STRIDA_ASSIGN_OR_RETURN(const uint64_t keys, Count("keys", 13, kMaxKeys));
    GgufHeader header;
    absl::flat_hash_set<std::string_view> seen;
    for (uint64_t i = 0; i < keys; ++i) {
      STRIDA_ASSIGN_OR_RETURN(const std::string_view key, String());
      if (!seen.insert(key).second) {
        return Invalid("the metadata has ", Quoted(key), " twice");
      }
      auto& item = header.metadata.items.emplace_back(key, MetadataValue());
      if (const absl::Status status = Value(item.second); !status.ok()) {
        return Annotate("metadata " + Quoted(key), status);
      }
    }
    for (uint64_t i = 0; i < tensors; ++i) {
      GgufHeader::Item& item = header.tensors.emplace_back();
      STRIDA_ASSIGN_OR_RETURN(item.name, String());
      if (const absl::Status status = Tensor(item); !status.ok()) {
        return Annotate("tensor " + Quoted(item.name), status);
      }
    }
    return header;
  }

 private:
  uint64_t remaining() const { return bytes_.size() - position_; }

  template <typename... Parts>
  absl::Status NoRoomFor(const Parts&... what) const {
    if (is_capped_) {
      return Invalid("a header may have ", kMaxHeaderBytes,
                     " bytes, which leaves no room for ", what...);
    }
    return Invalid("truncated or damaged: no room for ", what..., " at byte ",
                   position_, " of ", bytes_.size());
  }

  absl::StatusOr<std::string_view> Take(uint64_t size) {
    if (size > remaining()) return NoRoomFor(size, " bytes");
    position_ += size;
    return bytes_.substr(position_ - size, size);
  }

  absl::StatusOr<uint64_t> Number(uint64_t size) {
    STRIDA_ASSIGN_OR_RETURN(const std::string_view bytes, Take(size));
    return ReadLittleEndian(bytes);
  }

  absl::StatusOr<std::string_view> String() {
    STRIDA_ASSIGN_OR_RETURN(const uint64_t size, Number(8));
    return Take(size);
  }

  absl::StatusOr<uint64_t> Count(std::string_view what, uint64_t least_bytes,
                                 uint64_t limit = kMaxHeaderBytes) {
    STRIDA_ASSIGN_OR_RETURN(const uint64_t count, Number(8));
    if (count > remaining() / least_bytes) return NoRoomFor(count, " ", what);
    if (count > limit) {
      return Invalid(count, " ", what, " are above the limit of ", limit);
    }
    return count;
  }

  absl::Status Signature() {
    if (!bytes_.starts_with(kGgufMagic)) {
      return Invalid("not GGUF: it does not start with '", kGgufMagic, "'");
    }
    position_ = kGgufMagic.size();
    STRIDA_ASSIGN_OR_RETURN(const uint64_t version, Number(4));
    if (version == 2 || version == kVersion) return absl::OkStatus();
    if (version != 0 && version % (1 << 24) == 0) {
      return absl::UnimplementedError("big-endian GGUF is not supported");
    }
    return Invalid("GGUF version ", version, " is not supported, only 2 and 3");
  }

  absl::Status Type(MetadataValue& value) {
    STRIDA_ASSIGN_OR_RETURN(const uint64_t type, Number(4));
    if (type >= std::size(kValueTypes)) {
      return Invalid("unknown type of value ", type);
    }
    value.kind = kValueTypes[type].kind;
    value.dtype = kValueTypes[type].dtype;
    return absl::OkStatus();
  }

  absl::Status Value(MetadataValue& value) {
    STRIDA_RETURN_IF_ERROR(Type(value));
    return value.kind == Kind::kArrays ? Array(value, 1) : Leaves(value, 1);
  }

  absl::Status Array(MetadataValue& value, int depth) {
    if (depth > kMaxDepth) return TooDeep();
    value.is_array = true;
    STRIDA_RETURN_IF_ERROR(Type(value));
    STRIDA_ASSIGN_OR_RETURN(
        const uint64_t count,
        Count("elements",
              value.kind == Kind::kNumbers ? SizeOf(value.dtype) : 8));
    if (value.kind != Kind::kArrays) return Leaves(value, count);
    inner_arrays_ += count;
    if (inner_arrays_ > kMaxInnerArrays) {
      return Invalid("more than ", kMaxInnerArrays, " arrays are in arrays");
    }
    for (uint64_t i = 0; i < count; ++i) {
      STRIDA_RETURN_IF_ERROR(Array(value.arrays.emplace_back(), depth + 1));
    }
    return absl::OkStatus();
  }

  // Numbers or strings.
  absl::Status Leaves(MetadataValue& value, uint64_t count) {
    if (value.kind == Kind::kNumbers) {
      STRIDA_ASSIGN_OR_RETURN(value.numbers, Take(count * SizeOf(value.dtype)));
      return absl::OkStatus();
    }
    value.strings.reserve(count);
    for (uint64_t i = 0; i < count; ++i) {
      STRIDA_ASSIGN_OR_RETURN(const std::string_view text, String());
      value.strings.emplace_back(text);
    }
    return absl::OkStatus();
  }

  absl::Status Tensor(GgufHeader::Item& item) {
    STRIDA_ASSIGN_OR_RETURN(const uint64_t rank, Number(4));
    if (rank > kMaxAxes) {
      return Invalid(rank, " axes are above the limit of ", kMaxAxes);
    }
    Dims dims(rank);
    for (int64_t& extent : std::views::reverse(dims)) {
      STRIDA_ASSIGN_OR_RETURN(extent, Number(8));
    }
    item.shape = Shape(dims);
    STRIDA_ASSIGN_OR_RETURN(item.type, Number(4));
    STRIDA_ASSIGN_OR_RETURN(item.offset, Number(8));
    return absl::OkStatus();
  }

  const std::string_view bytes_;
  const bool is_capped_;
  uint64_t position_ = 0;
  uint64_t inner_arrays_ = 0;
};

void AppendString(std::string_view text, std::string& out) {
  out += LittleEndian(text.size(), 8);
  out += text;
}

// From the type of the elements on. `depth` counts the arrays around `value`.
absl::Status AppendValue(const MetadataValue& value, int depth,
                         std::string& out) {
  if (value.is_array && depth >= kMaxDepth) return TooDeep();
  const bool has_numbers = value.kind == Kind::kNumbers;
  const ValueType* type = std::ranges::find_if(kValueTypes, [&](ValueType t) {
    return t.kind == value.kind && (!has_numbers || t.dtype == value.dtype);
  });
  if (type == std::end(kValueTypes)) {
    return Invalid("the gguf format cannot hold ", value.TypeString());
  }
  if (!value.is_array &&
      (depth > 0 || value.kind == Kind::kArrays || value.size() != 1)) {
    return Invalid("a value of ", value.TypeString(), " must be an array here");
  }
  if (has_numbers && value.numbers.size() % SizeOf(value.dtype) != 0) {
    return Invalid(value.numbers.size(), " bytes are not whole ", value.dtype);
  }
  out += LittleEndian(type - kValueTypes, 4);
  if (value.is_array) out += LittleEndian(value.size(), 8);
  if (has_numbers) {
    out += value.numbers;
  } else if (value.kind == Kind::kStrings) {
    for (const std::string& text : value.strings) AppendString(text, out);
  } else {
    for (const MetadataValue& inner : value.arrays) {
      STRIDA_RETURN_IF_ERROR(AppendValue(inner, depth + 1, out));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<GgufHeader> ParseGgufHeader(std::string_view& bytes) {
  Parser parser(bytes);
  absl::StatusOr<GgufHeader> header = parser.Header();
  bytes.remove_prefix(parser.position());
  return header;
}

absl::StatusOr<std::string> FormatGgufHeader(const GgufHeader& header) {
  std::string out(kGgufMagic);
  out += LittleEndian(kVersion, 4);
  out += LittleEndian(header.tensors.size(), 8);
  out += LittleEndian(header.metadata.items.size(), 8);
  for (const auto& [key, value] : header.metadata.items) {
    AppendString(key, out);
    if (value.is_array) out += LittleEndian(kArrayType, 4);
    if (const absl::Status status = AppendValue(value, 0, out); !status.ok()) {
      return Annotate("metadata " + Quoted(key), status);
    }
  }
  for (const GgufHeader::Item& item : header.tensors) {
    AppendString(item.name, out);
    out += LittleEndian(item.shape.rank(), 4);
    for (const int64_t extent : std::views::reverse(item.shape.dims())) {
      out += LittleEndian(extent, 8);
    }
    out += LittleEndian(item.type, 4);
    out += LittleEndian(item.offset, 8);
  }
  // The parser is the one place that has the limits.
  STRIDA_RETURN_IF_ERROR(Parser(out).Header().status());
  return out;
}

absl::StatusOr<uint64_t> AlignmentOf(const TypedMetadata& metadata) {
  if (metadata.Find(kAlignmentKey) == nullptr) return kDefaultAlignment;
  STRIDA_ASSIGN_OR_RETURN(const int64_t alignment,
                          metadata.Get<int64_t>(kAlignmentKey));
  if (alignment > kMaxAlignment || alignment < 1 ||
      !std::has_single_bit(static_cast<uint64_t>(alignment))) {
    return Invalid(kAlignmentKey, " is ", alignment,
                   ", and not a power of two up to ", kMaxAlignment);
  }
  return alignment;
}

}  // namespace strida::internal
