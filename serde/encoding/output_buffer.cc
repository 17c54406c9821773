#include "strida/serde/encoding/output_buffer.h"

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "absl/status/status.h"

namespace strida::serde {

void OutputBuffer::AppendLong(std::string_view bytes) {
  Expect(bytes.size());
  Flush();
  Deliver(bytes);
}

void OutputBuffer::Expect(size_t size) {
  // The slack is for the fields that follow the elements.
  constexpr size_t kSlack = 1024;
  if (text_ == nullptr || used_ + size <= kBufferSize) return;
  const size_t needed = text_->size() + used_ + size;
  if (needed > text_->capacity()) {
    text_->reserve(std::max(needed + kSlack, 2 * text_->capacity()));
  }
}

absl::Status OutputBuffer::Finish() {
  Flush();
  return status_;
}

void OutputBuffer::Flush() {
  Deliver({buffer_, used_});
  used_ = 0;
}

void OutputBuffer::Deliver(std::string_view bytes) {
  if (!ok() || bytes.empty()) return;
  if (text_ != nullptr) {
    text_->append(bytes);
  } else {
    status_ = (*writer_)(bytes);
  }
}

}  // namespace strida::serde
