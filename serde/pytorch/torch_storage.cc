#include "strida/serde/pytorch/torch_storage.h"

#include "strida/tensor/core/status_macros.h"

namespace strida::internal {

absl::Status TorchStorage::ReadAll(absl::Span<std::byte> out) {
  if (!member_.is_deflated && !member_.crc) return member_.stored.Read(0, out);
  ZipStream stream(member_);
  STRIDA_RETURN_IF_ERROR(stream.Read(out));
  STRIDA_RETURN_IF_ERROR(stream.Finish());
  const std::scoped_lock lock(mutex_);
  if (!member_.is_deflated) content_ = member_.stored;
  CountRead();
  return absl::OkStatus();
}

absl::StatusOr<Input> TorchStorage::Content() {
  const std::scoped_lock lock(mutex_);
  if (!content_) content_ = ZipContent(member_);
  absl::StatusOr<Input> content = *content_;
  CountRead();
  return content;
}

void TorchStorage::CountRead() {
  if (!member_.is_deflated || ++num_reads_ < num_views_) return;
  num_reads_ = 0;
  content_.reset();
}

}  // namespace strida::internal
