#ifndef STRIDA_SERDE_ZIP_DEFLATE_H_
#define STRIDA_SERDE_ZIP_DEFLATE_H_

// Deflate, over zlib.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/serde/input.h"
#include "strida/serde/output.h"

struct z_stream_s;

namespace strida::internal {

// No deflate stream expands by more than this.
inline constexpr uint64_t kMaxDeflateRatio = 1032;

// Decompresses an input piece by piece.
class Inflater {
 public:
  enum class Framing : uint8_t { kRaw, kGzip };

  Inflater(Input compressed, Framing framing);
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater();

  // Fills `out` unless the stream ends first, and returns the bytes written.
  absl::StatusOr<size_t> Read(absl::Span<std::byte> out);

 private:
  absl::Status Refill();

  Input compressed_;
  uint64_t position_ = 0;
  std::string buffer_;
  std::unique_ptr<z_stream_s> stream_;
  int code_;  // zlib's latest.
};

// The content of a gzip file, or an error if it has more than `max_bytes`.
absl::StatusOr<std::string> Gunzip(const Input& compressed, int64_t max_bytes);

// Writes the concatenation of `pieces` as one raw deflate stream.
absl::Status Deflate(absl::Span<const std::string_view> pieces, Output& output);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_ZIP_DEFLATE_H_
