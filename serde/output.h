#ifndef STRIDA_SERDE_OUTPUT_H_
#define STRIDA_SERDE_OUTPUT_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/serde/input.h"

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

  // Starts another file in this one's folder, such as a shard. It belongs to
  // this output, and is committed with it, just before it.
  absl::StatusOr<Output*> AddSibling(std::string_view relative_path);

  // What has been written so far. An output that is read back and never
  // committed serves as scratch space on disk.
  absl::StatusOr<Input> ReadBack();

  // Call it once, last.
  absl::Status Commit();

 private:
  Output();
  absl::Status Flush();

  std::string path_;
  std::unique_ptr<os::ReplacementFile> file_;
  std::string* string_ = nullptr;
  uint64_t flushed_ = 0;
  std::string buffer_;
  std::vector<std::unique_ptr<Output>> siblings_;
};

}  // namespace strida

#endif  // STRIDA_SERDE_OUTPUT_H_
