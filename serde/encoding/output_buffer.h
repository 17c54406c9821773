#ifndef STRIDA_SERDE_ENCODING_OUTPUT_BUFFER_H_
#define STRIDA_SERDE_ENCODING_OUTPUT_BUFFER_H_

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace strida::serde {

// Where an Encoder's bytes go: through a small buffer, to a string or a
// function. It keeps the first error and drops what follows. For one thread.
class OutputBuffer {
 public:
  using Writer = absl::FunctionRef<absl::Status(std::string_view)>;
  static constexpr size_t kBufferSize = 8192;

  // Appends to `text`.
  explicit OutputBuffer(std::string* text) : text_(text) {}
  // Passes the bytes, in pieces, to `writer`, which must outlive this object.
  explicit OutputBuffer(const Writer* writer) : writer_(writer) {}
  OutputBuffer(const OutputBuffer&) = delete;
  OutputBuffer& operator=(const OutputBuffer&) = delete;

  void Append(std::string_view bytes) {
    if (bytes.size() > kBufferSize / 2) return AppendLong(bytes);
    Commit(std::copy(bytes.begin(), bytes.end(), Room(bytes.size())));
  }
  // Room for `size` bytes, at most kBufferSize. Commit() says where they ended.
  char* Room(size_t size) {
    if (kBufferSize - used_ < size) Flush();
    return buffer_ + used_;
  }
  void Commit(const char* end) { used_ = static_cast<size_t>(end - buffer_); }
  // Says that up to `size` bytes follow, so that a string grows only once.
  void Expect(size_t size);

  bool ok() const { return status_.ok(); }
  void Fail(const absl::Status& status) { status_.Update(status); }
  // Delivers what is buffered, and returns the first error.
  absl::Status Finish();

 private:
  void AppendLong(std::string_view bytes);
  void Flush();
  void Deliver(std::string_view bytes);

  std::string* text_ = nullptr;
  const Writer* writer_ = nullptr;
  absl::Status status_;
  size_t used_ = 0;
  char buffer_[kBufferSize];
};

}  // namespace strida::serde

#endif  // STRIDA_SERDE_ENCODING_OUTPUT_BUFFER_H_
