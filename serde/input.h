#ifndef STRIDA_SERDE_INPUT_H_
#define STRIDA_SERDE_INPUT_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace strida {

// Bytes to read: a mapped file, a string, or a part of either. Copies are cheap
// and keep the bytes alive. Any number of threads may use one at once.
class Input {
 public:
  Input() = default;
  static absl::StatusOr<Input> FromFile(std::string_view path);
  // `name` stands for the path in messages and for its extension.
  static Input FromString(std::string bytes, std::string_view name = "");

  std::string_view path() const;
  size_t size() const { return bytes_.size(); }

  // The bytes in place, for parsing. The file must not shrink meanwhile.
  std::string_view bytes() const { return bytes_; }
  // Keeps bytes() valid, without keeping a file open.
  std::shared_ptr<const void> owner() const;

  // A part, or an error that says that the input is truncated.
  absl::StatusOr<Input> Slice(uint64_t offset, uint64_t size) const;

  // Copies bytes out. For bulk data this is faster than bytes(), leaves no
  // pages mapped, and gives an error if the file has shrunk.
  absl::Status Read(uint64_t offset, absl::Span<std::byte> out) const;

  // Opens a file that this one names, such as a shard. `relative_path` must
  // stay inside this file's folder. Links must lead into that folder, into the
  // one where this file really is, or to a blob of its Hugging Face cache.
  absl::StatusOr<Input> OpenSibling(std::string_view relative_path) const;

  // The same bytes without an open file, of which a process may have only so
  // many. Read() then copies from bytes(), and there are no siblings.
  Input Closed() const;

 private:
  struct Source;

  std::shared_ptr<const Source> source_;
  std::string_view bytes_;
};

}  // namespace strida

#endif  // STRIDA_SERDE_INPUT_H_
