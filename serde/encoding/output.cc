#include "strida/serde/encoding/output.h"

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "absl/status/status.h"

namespace strida::serde {

void Output::AppendLong(std::string_view bytes) {
  Expect(bytes.size());
  Flush();
  Deliver(bytes);
}

void Output::Expect(size_t size) {
  // The slack is for the fields that follow the elements.
  constexpr size_t kSlack = 1024;
  if (text_ == nullptr || used_ + size <= kBufferSize) return;
  const size_t needed = text_->size() + used_ + size;
  if (needed > text_->capacity()) {
    text_->reserve(std::max(needed + kSlack, 2 * text_->capacity()));
  }
}

absl::Status Output::Finish() {
  Flush();
  return status_;
}

void Output::Flush() {
  Deliver({buffer_, used_});
  used_ = 0;
}

void Output::Deliver(std::string_view bytes) {
  if (!ok() || bytes.empty()) return;
  if (text_ != nullptr) {
    text_->append(bytes);
  } else {
    status_ = (*writer_)(bytes);
  }
}

}  // namespace strida::serde
