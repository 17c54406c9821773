#include "strida/serde/writer.h"

#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/bytes/text.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida {
namespace {

using internal::Invalid;
using internal::Quoted;

absl::Status CheckEntry(const Format& format, const Entry& entry,
                        const TensorSource& source) {
  const bool is_blocks =
      entry.kind == EntryKind::kQuantized || entry.kind == EntryKind::kOpaque;
  if ((is_blocks && (!format.holds.blocks || entry.block_type.empty())) ||
      (entry.kind == EntryKind::kSparse && !format.holds.sparse) ||
      (entry.kind == EntryKind::kString && !format.holds.strings)) {
    return internal::CannotHold(format.name, entry);
  }
  if ((entry.kind == EntryKind::kDense && !source.dense) ||
      (entry.kind == EntryKind::kSparse && !source.sparse) ||
      (entry.kind == EntryKind::kString && !source.strings) ||
      (is_blocks && !source.blocks)) {
    return Invalid("the source has no function for ", EntryKindName(entry.kind),
                   " entries");
  }
  if (!internal::IsUtf8(entry.name)) {
    return Invalid("the name ", Quoted(entry.name), " is not UTF-8");
  }
  if (entry.kind == EntryKind::kSparse) return absl::OkStatus();
  return internal::Annotate(absl::StrCat("tensor ", Quoted(entry.name)),
                            entry.shape.Validate(SizeOf(entry.dtype)));
}

absl::Status CheckData(const Entry& entry, const Entry& data) {
  if (data.dtype == entry.dtype && data.shape == entry.shape) {
    return absl::OkStatus();
  }
  return Invalid("tensor ", Quoted(entry.name), ": its entry says ",
                 entry.TypeString(), ", but its data is ", data.TypeString());
}

// `source`, with the data checked against `entries`.
TensorSource Checked(const std::vector<Entry>& entries,
                     const TensorSource& source) {
  TensorSource checked;
  checked.dense = [&](size_t index) -> absl::StatusOr<TensorView<>> {
    STRIDA_ASSIGN_OR_RETURN(TensorView<> tensor, source.dense(index));
    if (!tensor.has_value()) {
      return Invalid("tensor ", Quoted(entries[index].name), " has no value");
    }
    STRIDA_RETURN_IF_ERROR(CheckData(entries[index], EntryFor("", tensor)));
    return tensor;
  };
  checked.sparse = [&](size_t index) -> absl::StatusOr<SparseTensor> {
    STRIDA_ASSIGN_OR_RETURN(SparseTensor tensor, source.sparse(index));
    STRIDA_RETURN_IF_ERROR(CheckData(entries[index], EntryFor("", tensor)));
    return tensor;
  };
  checked.strings =
      [&](size_t index) -> absl::StatusOr<std::vector<std::string>> {
    STRIDA_ASSIGN_OR_RETURN(auto strings, source.strings(index));
    const Entry& entry = entries[index];
    if (std::cmp_not_equal(strings.size(), entry.shape.num_elements())) {
      return Invalid("tensor ", Quoted(entry.name), ": ", strings.size(),
                     " strings do not fill ", entry.shape);
    }
    return strings;
  };
  checked.blocks = [&](size_t index) -> absl::StatusOr<Input> {
    STRIDA_ASSIGN_OR_RETURN(Input blocks, source.blocks(index));
    const Entry& entry = entries[index];
    if (std::cmp_not_equal(blocks.size(), entry.block_bytes)) {
      return Invalid("tensor ", Quoted(entry.name), ": its entry says ",
                     entry.block_bytes, " bytes, but its blocks have ",
                     blocks.size());
    }
    return blocks;
  };
  return checked;
}

absl::Status Write(Output& output, FileContents& contents,
                   const TensorSource& source, const WriteOptions& options) {
  STRIDA_ASSIGN_OR_RETURN(const Format* format,
                          FormatForWriting(output.path(), options));
  if (!format->holds.named_tensors && contents.entries.size() != 1) {
    return Invalid("the ", format->name, " format holds one tensor, not ",
                   contents.entries.size());
  }
  absl::flat_hash_set<std::string_view> names;
  names.reserve(contents.entries.size());
  for (Entry& entry : contents.entries) {
    if (entry.name.empty()) entry.name = FileStem(output.path());
    if (!names.insert(entry.name).second) {
      return Invalid("two tensors are named ", Quoted(entry.name));
    }
    STRIDA_RETURN_IF_ERROR(CheckEntry(*format, entry, source));
  }
  if (!format->holds.typed_metadata) {
    contents.metadata =
        format->holds.metadata ? MetadataAsText(contents) : Metadata();
    contents.typed_metadata = {};
  }
  for (const auto& [key, value] : contents.metadata) {
    if (!internal::IsUtf8(key) || !internal::IsUtf8(value)) {
      return Invalid("the metadata ", Quoted(key), " is not UTF-8");
    }
  }
  STRIDA_RETURN_IF_ERROR(format->write(
      contents, Checked(contents.entries, source), options, output));
  return output.Commit();
}

}  // namespace

Entry EntryFor(std::string name, const TensorView<>& tensor) {
  return {.name = std::move(name),
          .dtype = tensor.dtype(),
          .shape = tensor.shape()};
}

Entry EntryFor(std::string name, const SparseTensor& tensor) {
  return {.name = std::move(name),
          .kind = EntryKind::kSparse,
          .dtype = tensor.dtype(),
          .shape = tensor.shape(),
          .sparse_format = tensor.format(),
          .num_stored = tensor.num_entries()};
}

absl::Status WriteTensors(Output output, FileContents contents,
                          const TensorSource& source,
                          const WriteOptions& options) {
  absl::Status status = Write(output, contents, source, options);
  if (output.path().empty()) return status;
  return internal::Annotate(internal::Printable(output.path()), status);
}

absl::Status internal::CannotHold(std::string_view format, const Entry& entry) {
  return Invalid("tensor ", Quoted(entry.name), ": the ", format,
                 " format cannot hold ", Printable(entry.TypeString()),
                 entry.opaque_advice.empty() ? "" : "; ", entry.opaque_advice);
}

}  // namespace strida
