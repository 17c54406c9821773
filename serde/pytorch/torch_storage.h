#ifndef STRIDA_SERDE_PYTORCH_TORCH_STORAGE_H_
#define STRIDA_SERDE_PYTORCH_TORCH_STORAGE_H_

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/serde/input.h"
#include "strida/serde/zip/zip_reader.h"

namespace strida::internal {

// The bytes under any number of tensors. No read gives any of them unless all
// match their CRC, yet reading each view in turn checks or inflates them once.
// Any number of threads may read at once.
class TorchStorage {
 public:
  explicit TorchStorage(ZipMember member) : member_(std::move(member)) {}
  // For bytes that lie in a file as they are, with no CRC.
  explicit TorchStorage(const Input& bytes)
      : member_{.stored = bytes, .size = bytes.size()} {}

  const ZipMember& member() const { return member_; }

  // Counts an entry's use of it, while the file is being opened.
  void AddView() { ++num_views_; }
  bool has_views() const { return num_views_ > 0; }

  // Copies all of it, and checks each piece while that is in the cache.
  absl::Status ReadAll(absl::Span<std::byte> out);
  // All of it: in place unless it is deflated.
  absl::StatusOr<Input> Content();

 private:
  // Lets go of inflated bytes once there has been a read for each view.
  void CountRead();

  const ZipMember member_;
  int64_t num_views_ = 0;
  std::mutex mutex_;
  int64_t num_reads_ = 0;
  std::optional<absl::StatusOr<Input>> content_;
};

}  // namespace strida::internal

#endif  // STRIDA_SERDE_PYTORCH_TORCH_STORAGE_H_
