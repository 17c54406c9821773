#include "strida/serde/output.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "strida/serde/paths.h"
#include "strida/serde/text.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/os/file.h"
#include "strida/tensor/core/status_macros.h"

namespace strida {
namespace {

constexpr size_t kBufferSize = size_t{256} << 10;

}  // namespace

Output::Output() = default;
Output::Output(Output&&) noexcept = default;
Output& Output::operator=(Output&&) noexcept = default;
Output::~Output() = default;

absl::StatusOr<Output> Output::ToFile(std::string_view path) {
  Output output;
  output.path_ = path;
  auto file = os::ReplacementFile::Create(output.path_);
  if (!file.ok()) {
    return internal::Annotate(internal::Printable(path), file.status());
  }
  output.file_ = *std::move(file);
  return output;
}

Output Output::ToString(std::string* bytes, std::string_view name) {
  Output output;
  output.path_ = name;
  output.string_ = bytes;
  return output;
}

absl::Status Output::Write(std::string_view bytes) {
  if (file_ && buffer_.size() + bytes.size() > kBufferSize) {
    STRIDA_RETURN_IF_ERROR(Flush());
    if (bytes.size() > kBufferSize) {
      return file_->Write(std::exchange(flushed_, flushed_ + bytes.size()),
                          bytes);
    }
  }
  buffer_ += bytes;
  return absl::OkStatus();
}

absl::Status Output::Overwrite(uint64_t offset, std::string_view bytes) {
  if (offset > size() || bytes.size() > size() - offset) {
    return absl::OutOfRangeError("Overwrite: past what has been written");
  }
  if (offset < flushed_) {
    STRIDA_RETURN_IF_ERROR(Flush());
    return file_->Write(offset, bytes);
  }
  std::ranges::copy(bytes, buffer_.data() + (offset - flushed_));
  return absl::OkStatus();
}

absl::StatusOr<Output*> Output::AddSibling(std::string_view relative_path) {
  if (!file_) {
    return absl::FailedPreconditionError(
        absl::StrCat("bytes in memory have no folder in which to write ",
                     internal::Quoted(relative_path)));
  }
  STRIDA_ASSIGN_OR_RETURN(const std::string path,
                          internal::SiblingPath(path_, relative_path));
  STRIDA_ASSIGN_OR_RETURN(Output sibling, ToFile(path));
  siblings_.push_back(std::make_unique<Output>(std::move(sibling)));
  return siblings_.back().get();
}

absl::StatusOr<Input> Output::ReadBack() {
  if (!file_) return Input::FromString(buffer_, path_);
  STRIDA_RETURN_IF_ERROR(Flush());
  return Input::FromFile(file_->PendingPath());
}

absl::Status Output::Flush() {
  STRIDA_RETURN_IF_ERROR(file_->Write(flushed_, buffer_));
  flushed_ += buffer_.size();
  buffer_.clear();
  return absl::OkStatus();
}

absl::Status Output::Commit() {
  if (!file_) {
    *string_ = std::move(buffer_);
    return absl::OkStatus();
  }
  // A full disk must show before the first file is replaced.
  STRIDA_RETURN_IF_ERROR(Flush());
  for (const auto& sibling : siblings_) {
    STRIDA_RETURN_IF_ERROR(sibling->Flush());
  }
  for (const auto& sibling : siblings_) {
    STRIDA_RETURN_IF_ERROR(sibling->Commit());
  }
  return file_->Commit();
}

}  // namespace strida
