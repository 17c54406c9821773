#ifndef STRIDA_TENSOR_CORE_OS_FILE_H_
#define STRIDA_TENSOR_CORE_OS_FILE_H_

// Reading, mapping and atomically replacing files. Paths are UTF-8 on Windows.
// Errors name the cause but not the path, which the caller adds.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace strida::os {

#ifdef _WIN32
using Descriptor = void*;
inline constexpr Descriptor kNoDescriptor = nullptr;
#else
using Descriptor = int;
inline constexpr Descriptor kNoDescriptor = -1;
#endif

// A regular file, open for reading and mapped. Any number of threads may use
// it.
class ReadableFile {
 public:
  static absl::StatusOr<std::unique_ptr<ReadableFile>> Open(
      const std::string& path);
  ReadableFile(const ReadableFile&) = delete;
  ReadableFile& operator=(const ReadableFile&) = delete;
  ~ReadableFile();

  // The whole file. Touching a part that has since been cut off is fatal.
  std::string_view mapped() const { return mapped_; }
  // Keeps mapped() valid without keeping the file open.
  const std::shared_ptr<const void>& mapping() const { return mapping_; }

  // Copies exactly `size` bytes without touching the mapping.
  absl::Status Read(uint64_t offset, uint64_t size, void* out) const;

 private:
  explicit ReadableFile(Descriptor descriptor) : descriptor_(descriptor) {}

  Descriptor descriptor_;
  std::string_view mapped_;
  std::shared_ptr<const void> mapping_;
};

// A file that takes the place of `path` on Commit(), and otherwise vanishes. If
// `path` is a link, the file it leads to is replaced. Permissions are kept.
class ReplacementFile {
 public:
  static absl::StatusOr<std::unique_ptr<ReplacementFile>> Create(
      const std::string& path);
  ReplacementFile(const ReplacementFile&) = delete;
  ReplacementFile& operator=(const ReplacementFile&) = delete;
  ~ReplacementFile();

  // Makes this new file a part of `whole`: if that replaces a file, this takes
  // its permissions, and reaches the disk on Commit() as it does.
  void JoinTo(const ReplacementFile& whole);

  absl::Status Write(uint64_t offset, std::string_view bytes) const;
  // Windows may refuse to replace a file that is open, and then it is kept.
  absl::Status Commit();

 private:
  ReplacementFile() = default;

  Descriptor descriptor_ = kNoDescriptor;
  std::string path_;
  std::string temporary_path_;
  bool is_linked_ = false;  // Whether temporary_path_ exists.
  bool replaces_ = false;   // Whether path_ did.
};

// The absolute form of an existing `path`, with no links, and with "/" between
// its parts on every system.
absl::StatusOr<std::string> RealPath(const std::string& path);

// Whether anything has this name, even a link that leads nowhere.
bool Exists(const std::string& path);
// The names in `folder`, in any order, without "." and "..".
absl::StatusOr<std::vector<std::string>> ListFolder(const std::string& folder);
// Makes `folder` and those above it, unless they exist.
absl::Status CreateFolders(const std::string& folder);
// Removes a file, or a link and not what it leads to.
absl::Status RemoveFile(const std::string& path);

}  // namespace strida::os

#endif  // STRIDA_TENSOR_CORE_OS_FILE_H_
