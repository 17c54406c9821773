#ifndef STRIDA_TENSOR_CORE_ANNOTATE_H_
#define STRIDA_TENSOR_CORE_ANNOTATE_H_

#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace strida::internal {

// An InvalidArgument error whose message is the concatenation of `pieces`.
template <typename... Pieces>
absl::Status Invalid(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

// `status` with "`context`: " before its message. OK stays OK.
inline absl::Status Annotate(std::string_view context,
                             const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_CORE_ANNOTATE_H_
