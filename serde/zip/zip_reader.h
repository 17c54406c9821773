#ifndef STRIDA_SERDE_ZIP_ZIP_READER_H_
#define STRIDA_SERDE_ZIP_ZIP_READER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/serde/input.h"
#include "strida/serde/zip/deflate.h"

namespace strida::internal {

struct ZipMember {
  std::string name;
  Input stored;                 // As it lies in the archive.
  uint64_t size;                // Once decompressed.
  std::optional<uint32_t> crc;  // Without one, nothing is checked.
  bool is_deflated;
};

// The name of the first member, "" if there is none, or nothing if `input` does
// not start as a zip archive does.
std::optional<std::string_view> FirstZipName(const Input& input);

// The archive's files, whose sizes its own size justifies.
absl::StatusOr<std::vector<ZipMember>> ListZip(const Input& input,
                                               int64_t max_decompressed_bytes);

// Reads a member, which must outlive it, from its start.
class ZipStream {
 public:
  explicit ZipStream(const ZipMember& member);

  absl::Status Read(absl::Span<std::byte> out);
  absl::StatusOr<std::string> ReadString(uint64_t size);
  // Reads what is left, and checks the CRC.
  absl::Status Finish();

 private:
  absl::Status CheckLeft(uint64_t size) const;

  const ZipMember& member_;
  std::optional<Inflater> inflater_;
  uint64_t position_ = 0;
  uint32_t crc_ = 0;
};

// A stored member in place, or a deflated one in memory, with its CRC checked.
absl::StatusOr<Input> ZipContent(const ZipMember& member);

// A digest of a member's content; empty if it is large or damaged.
std::string ZipFingerprint(const ZipMember& member);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_ZIP_ZIP_READER_H_
