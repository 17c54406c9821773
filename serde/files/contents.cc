#include "strida/serde/contents.h"

#include "absl/strings/str_cat.h"

namespace strida {

std::string_view EntryKindName(EntryKind kind) {
  constexpr std::string_view kNames[] = {"dense", "sparse", "string", "opaque",
                                         "quantized"};
  return kNames[static_cast<int>(kind)];
}

std::string Entry::TypeString() const {
  if (kind == EntryKind::kString) return absl::StrCat("string", shape);
  if (kind == EntryKind::kQuantized) return absl::StrCat(block_type, shape);
  if (kind == EntryKind::kOpaque) return absl::StrCat(opaque_type, shape);
  return absl::StrCat(kind == EntryKind::kSparse ? "sparse " : "", dtype,
                      shape);
}

int64_t Entry::num_bytes() const {
  if (kind == EntryKind::kDense) return shape.num_elements() * SizeOf(dtype);
  if (kind != EntryKind::kSparse) return block_bytes;
  const int64_t indices = sparse_format == SparseFormat::kCoo
                              ? num_stored * shape.rank()
                              : num_stored + shape[0] + 1;
  return (num_stored * SizeOf(dtype)) + (indices * SizeOf(DType::kI64));
}

Metadata MetadataAsText(const FileContents& contents) {
  Metadata text = contents.metadata;
  for (const auto& [key, value] : contents.typed_metadata.items) {
    text.insert_or_assign(key, value.ToText());
  }
  return text;
}

}  // namespace strida
