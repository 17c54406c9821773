#ifndef STRIDA_SERDE_OUTPUT_H_
#define STRIDA_SERDE_OUTPUT_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/serde/old_files.h"  // IWYU pragma: export

namespace strida {

namespace os {
class ReplacementFile;
}  // namespace os

// Where a format writes. A file appears whole on Commit() or not at all, and
// until then any old one stays as it was. For one thread at a time.
class Output {
 public:
  static absl::StatusOr<Output> ToFile(std::string_view path);
  // Commit() sets `*bytes`. `name` stands for the path.
  static Output ToString(std::string* bytes, std::string_view name = "");

  Output(Output&&) noexcept;
  Output& operator=(Output&&) noexcept;
  ~Output();

  std::string_view path() const { return path_; }
  // The bytes written so far.
  uint64_t size() const { return flushed_ + buffer_.size(); }

  // Small writes are buffered.
  absl::Status Write(std::string_view bytes);
  absl::Status Write(absl::Span<const std::byte> bytes) {
    return Write({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  // Changes bytes that have been written.
  absl::Status Overwrite(uint64_t offset, std::string_view bytes);

  // Starts another file in this one's folder, such as a shard, and ends the one
  // before. It belongs to this output, and stays only if that is committed.
  // It never replaces a file, which something else may need: if "a.data" is
  // taken, `relative_path` becomes "a.1.data" or the next that is free.
  absl::StatusOr<Output*> AddSibling(std::string& relative_path);

  // For a format that has siblings, even if this file will have none: has
  // Commit() end by dealing with the old ones as `options` says.
  void TrackOldSiblings(SiblingScheme scheme, OldFileOptions options);

  // Call it once, last.
  absl::Status Commit();

 private:
  Output();
  absl::Status Flush();
  absl::Status CommitSibling();

  std::string path_;
  std::unique_ptr<os::ReplacementFile> file_;
  std::string* string_ = nullptr;
  uint64_t flushed_ = 0;
  std::string buffer_;
  std::vector<std::unique_ptr<Output>> siblings_;
  // A sibling that is in place while the file that refers to it is not.
  bool is_provisional_ = false;
  std::optional<internal::OldFiles> old_files_;
};

}  // namespace strida

#endif  // STRIDA_SERDE_OUTPUT_H_
