#ifndef STRIDA_SERDE_ZIP_ZIP_WRITER_H_
#define STRIDA_SERDE_ZIP_ZIP_WRITER_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/serde/output.h"

namespace strida::internal {

// Writes a reproducible zip64 archive whose members' data is aligned to 64
// bytes, so that it can be mapped. miniz's writer does not serve: it refuses
// names that start with a slash, as ONNX's often do.
class ZipWriter {
 public:
  explicit ZipWriter(Output& output) : output_(output) {}

  // Adds a member that is the concatenation of `pieces`.
  absl::Status Add(std::string_view name,
                   absl::Span<const std::string_view> pieces,
                   bool deflate = false);
  // Writes the directory.
  absl::Status Finish();

 private:
  Output& output_;
  std::string directory_;
  uint64_t num_members_ = 0;
};

}  // namespace strida::internal

#endif  // STRIDA_SERDE_ZIP_ZIP_WRITER_H_
