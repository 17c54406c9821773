#include "strida/serde/input.h"

#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/io/paths.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/os/file.h"
#include "strida/tensor/core/status_macros.h"

namespace strida {

using internal::Annotate;
using internal::Invalid;

struct Input::Source {
  std::string path;
  std::unique_ptr<os::ReadableFile> file;  // Null for a string, or if closed.
  std::string string;
  std::shared_ptr<const void> closed;  // The owner of a closed input's bytes.
};

absl::StatusOr<Input> Input::FromFile(std::string_view path) {
  auto source = std::make_shared<Source>();
  source->path = path;
  auto file = os::ReadableFile::Open(source->path);
  if (!file.ok()) return Annotate(internal::Printable(path), file.status());
  source->file = *std::move(file);
  Input input;
  input.bytes_ = source->file->mapped();
  input.source_ = std::move(source);
  return input;
}

Input Input::FromString(std::string bytes, std::string_view name) {
  Input input;
  input.source_ =
      std::make_shared<Source>(Source{std::string(name), {}, std::move(bytes)});
  input.bytes_ = input.source_->string;
  return input;
}

std::string_view Input::path() const {
  return source_ ? source_->path : std::string_view();
}

std::shared_ptr<const void> Input::owner() const {
  if (source_ && source_->file) return source_->file->mapping();
  return source_;
}

absl::StatusOr<Input> Input::Slice(uint64_t offset, uint64_t size) const {
  if (offset > bytes_.size() || size > bytes_.size() - offset) {
    return Invalid("truncated: ", size, " bytes are needed at offset ", offset,
                   ", but there are ", bytes_.size(), " in all");
  }
  Input part = *this;
  part.bytes_ = bytes_.substr(offset, size);
  return part;
}

absl::Status Input::Read(uint64_t offset, absl::Span<std::byte> out) const {
  STRIDA_ASSIGN_OR_RETURN(const Input part, Slice(offset, out.size()));
  if (out.empty()) return absl::OkStatus();
  if (!source_->file) {
    std::memcpy(out.data(), part.bytes_.data(), out.size());
    return absl::OkStatus();
  }
  const os::ReadableFile& file = *source_->file;
  return file.Read(part.bytes_.data() - file.mapped().data(), out.size(),
                   out.data());
}

absl::StatusOr<Input> Input::OpenSibling(std::string_view relative_path) const {
  if (!source_ || !source_->file) {
    return absl::FailedPreconditionError(
        absl::StrCat("bytes in memory have no folder in which to find ",
                     internal::Quoted(relative_path)));
  }
  STRIDA_ASSIGN_OR_RETURN(const std::string path,
                          internal::SiblingPath(source_->path, relative_path));
  return FromFile(path);
}

Input Input::Closed() const {
  Input input = *this;
  input.source_ = std::make_shared<Source>(
      Source{.path = std::string(path()), .closed = owner()});
  return input;
}

}  // namespace strida
