#include "strida/serde/output.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/io/paths.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/os/file.h"
#include "strida/tensor/core/status_macros.h"

namespace strida {
namespace {

constexpr size_t kBufferSize = size_t{256} << 10;
// Open siblings have no name yet, so a kill leaves nothing of them behind; but
// a process may open only so many files.
constexpr size_t kMaxOpenSiblings = 32;

}  // namespace

Output::Output() = default;
Output::Output(Output&&) noexcept = default;
Output& Output::operator=(Output&&) noexcept = default;
Output::~Output() {
  if (is_provisional_) os::RemoveFile(path_).IgnoreError();
}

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

absl::StatusOr<Output*> Output::AddSibling(std::string& relative_path) {
  if (!file_) {
    return absl::FailedPreconditionError(
        absl::StrCat("bytes in memory have no folder in which to write ",
                     internal::Quoted(relative_path)));
  }
  // Readers would look in one folder or the other, by the name they are given.
  if (internal::LeadsToAnotherFolder(path_)) {
    return internal::Invalid(
        "it is a link into another folder, which would part it from ",
        internal::Quoted(relative_path),
        ": name the file that it leads to, or remove the link");
  }
  if (siblings_.size() >= kMaxOpenSiblings) {
    STRIDA_RETURN_IF_ERROR(siblings_.back()->CommitSibling());
  }
  const std::string wanted = relative_path;
  STRIDA_ASSIGN_OR_RETURN(std::string path,
                          internal::SiblingPath(path_, relative_path));
  for (int number = 1; os::Exists(path); ++number) {
    relative_path = internal::WithNumber(wanted, number);
    path = absl::StrCat(internal::Folder(path_), relative_path);
  }
  STRIDA_ASSIGN_OR_RETURN(Output sibling, ToFile(path));
  sibling.file_->JoinTo(*file_);
  siblings_.push_back(std::make_unique<Output>(std::move(sibling)));
  return siblings_.back().get();
}

void Output::TrackOldSiblings(SiblingScheme scheme, OldFileOptions options) {
  if (!file_ || internal::LeadsToAnotherFolder(path_)) return;
  old_files_.emplace(path_, std::move(scheme), std::move(options));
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
  STRIDA_RETURN_IF_ERROR(Flush());
  for (const auto& sibling : siblings_) {
    STRIDA_RETURN_IF_ERROR(sibling->CommitSibling());
  }
  // This one rename is the change from all the old files to all the new.
  STRIDA_RETURN_IF_ERROR(file_->Commit());
  std::vector<std::string> paths;
  for (const auto& sibling : siblings_) {
    sibling->is_provisional_ = false;
    paths.push_back(sibling->path_);
  }
  if (old_files_) old_files_->Settle(paths);
  return absl::OkStatus();
}

absl::Status Output::CommitSibling() {
  if (is_provisional_) return absl::OkStatus();
  STRIDA_RETURN_IF_ERROR(Commit());
  is_provisional_ = true;
  buffer_.shrink_to_fit();
  return absl::OkStatus();
}

}  // namespace strida
