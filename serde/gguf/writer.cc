#include "strida/serde/gguf/writer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/types/span.h"
#include "strida/serde/bytes/raw_data.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/gguf/ggml_type.h"
#include "strida/serde/gguf/header.h"
#include "strida/serde/writer.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

// Text stays a string, but for the keys that a reader needs as numbers.
MetadataValue FromText(std::string_view key, const std::string& text) {
  uint32_t number = 0;
  if (absl::SimpleAtoi(text, &number)) {
    if (key == kAlignmentKey) return MetadataValue::Of(number);
    if (key == kSplitCountKey && number <= UINT16_MAX) {
      return MetadataValue::Of(static_cast<uint16_t>(number));
    }
  }
  return MetadataValue::Of(text);
}

absl::StatusOr<TypedMetadata> AllMetadata(const FileContents& contents) {
  TypedMetadata all = contents.typed_metadata;
  absl::flat_hash_set<std::string_view> typed;
  for (const auto& [key, value] : contents.typed_metadata.items)
    typed.insert(key);
  for (const auto& [key, text] : contents.metadata) {
    if (!typed.contains(key)) all.items.emplace_back(key, FromText(key, text));
  }
  if (all.Find(kSplitCountKey) == nullptr) return all;
  STRIDA_ASSIGN_OR_RETURN(const int64_t files,
                          all.Get<int64_t>(kSplitCountKey));
  if (files <= 1) return all;
  return Invalid(kSplitCountKey, " is ", files, ", but one file is written");
}

absl::StatusOr<uint32_t> TypeIdOf(const Entry& entry) {
  const std::optional<GgmlType> type = GgmlTypeOf(entry);
  if (!type) return CannotHold("gguf", entry);
  const std::string where = "tensor " + Quoted(entry.name);
  const absl::StatusOr<Entry> due = type->EntryFor("", entry.shape);
  if (!due.ok()) return Annotate(where, due.status());
  const bool is_empty = entry.shape.num_elements() == 0;
  if (type->bytes > 0 || is_empty ? entry.num_bytes() != due->num_bytes()
                                  : entry.num_bytes() <= 0) {
    return Invalid(where, ": ", due->TypeString(), " does not take ",
                   entry.num_bytes(), " bytes");
  }
  return type->id;
}

// A piece at a time, so that a mapped input does not stay in memory.
absl::Status Copy(const Input& blocks, Output& output) {
  std::vector<std::byte> buffer(std::min<size_t>(blocks.size(), 1 << 20));
  for (size_t at = 0; at < blocks.size(); at += buffer.size()) {
    const auto piece = absl::MakeSpan(buffer).subspan(0, blocks.size() - at);
    STRIDA_RETURN_IF_ERROR(blocks.Read(at, piece));
    STRIDA_RETURN_IF_ERROR(output.Write(piece));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status WriteGguf(const FileContents& contents, const TensorSource& source,
                       const WriteOptions& /*options*/, Output& output) {
  GgufHeader header;
  STRIDA_ASSIGN_OR_RETURN(header.metadata, AllMetadata(contents));
  STRIDA_ASSIGN_OR_RETURN(const uint64_t alignment,
                          AlignmentOf(header.metadata));
  uint64_t offset = 0;
  for (const Entry& entry : contents.entries) {
    STRIDA_ASSIGN_OR_RETURN(const uint32_t type, TypeIdOf(entry));
    header.tensors.push_back({entry.name, entry.shape, type, offset});
    offset += AlignedUp(entry.num_bytes(), alignment);
  }
  const auto pad = [&] {
    return output.Write(
        std::string(AlignedUp(output.size(), alignment) - output.size(), '\0'));
  };
  STRIDA_ASSIGN_OR_RETURN(const std::string bytes, FormatGgufHeader(header));
  STRIDA_RETURN_IF_ERROR(output.Write(bytes));
  for (size_t i = 0; i < contents.entries.size(); ++i) {
    STRIDA_RETURN_IF_ERROR(pad());
    if (contents.entries[i].kind == EntryKind::kDense) {
      STRIDA_ASSIGN_OR_RETURN(const TensorView<> tensor, source.dense(i));
      STRIDA_RETURN_IF_ERROR(WriteRaw(tensor, output));
    } else {
      STRIDA_ASSIGN_OR_RETURN(const Input blocks, source.blocks(i));
      STRIDA_RETURN_IF_ERROR(Copy(blocks, output));
    }
  }
  return pad();
}

}  // namespace strida::internal
