#include "strida/serde/output.h"

#include <algorithm>
#include <map>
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
// Open siblings have no name yet, so a kill leaves nothing of them behind; but
// a process may open only so many files.
constexpr size_t kMaxOpenSiblings = 32;

// Removes those of `paths` that no file in the folder of `anchor` refers to.
// Best effort: a file that stays does no harm.
void RemoveUnused(const std::vector<std::string>& paths,
                  const std::string& anchor, Output::ListSiblings list) {
  if (paths.empty()) return;
  const std::string folder(internal::Folder(anchor));
  const auto names = os::ListFolder(folder + ".");
  if (!names.ok()) return;
  const auto real = [](const std::string& path) {
    return os::RealPath(path).value_or("");
  };
  std::map<std::string, std::string> unused;
  for (const std::string& path : paths) unused[real(path)] = path;
  unused.erase(real(anchor));
  for (const std::string& name : *names) {
    const absl::StatusOr<Input> file = Input::FromFile(folder + name);
    if (!file.ok()) continue;
    for (const std::string& used : list(*file)) {
      unused.erase(real(folder + used));
    }
  }
  for (const auto& [place, path] : unused) os::RemoveFile(path).IgnoreError();
}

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
  const std::string stem(internal::WithoutExtension(relative_path));
  const std::string extension = relative_path.substr(stem.size());
  STRIDA_ASSIGN_OR_RETURN(std::string path,
                          internal::SiblingPath(path_, relative_path));
  for (int number = 1; os::Exists(path); ++number) {
    relative_path = absl::StrCat(stem, ".", number, extension);
    path = absl::StrCat(internal::Folder(path_), relative_path);
  }
  STRIDA_ASSIGN_OR_RETURN(Output sibling, ToFile(path));
  sibling.file_->JoinTo(*file_);
  siblings_.push_back(std::make_unique<Output>(std::move(sibling)));
  return siblings_.back().get();
}

void Output::RemoveOldSiblings(std::string_view prefix, ListSiblings list) {
  if (!file_ || internal::LeadsToAnotherFolder(path_)) return;
  const absl::StatusOr<Input> old = Input::FromFile(path_);
  if (!old.ok()) return;
  list_siblings_ = list;
  for (const std::string& name : list(*old)) {
    if (!name.starts_with(prefix) ||
        internal::Folder(name) != internal::Folder(prefix)) {
      continue;
    }
    const auto path = internal::SiblingPath(path_, name);
    if (path.ok() && os::Exists(*path)) old_siblings_.push_back(*path);
  }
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
  for (const auto& sibling : siblings_) sibling->is_provisional_ = false;
  RemoveUnused(old_siblings_, path_, list_siblings_);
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
