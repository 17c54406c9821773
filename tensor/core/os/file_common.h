#ifndef STRIDA_TENSOR_CORE_OS_FILE_COMMON_H_
#define STRIDA_TENSOR_CORE_OS_FILE_COMMON_H_

// What each system's version of file.h shares.

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace strida::os {

// Some systems refuse a single read or write of 2 GiB or more.
inline constexpr uint64_t kMaxTransfer = uint64_t{1} << 30;

inline absl::Status NotRegularError(bool is_folder) {
  return absl::InvalidArgumentError(is_folder ? "is a folder, not a file"
                                              : "is not a regular file");
}

inline absl::Status ShrunkError() {
  return absl::DataLossError("the file has shrunk since it was opened");
}

inline std::string TemporaryName(int64_t process) {
  static std::atomic<uint64_t> count = 0;
  return absl::StrCat(
      ".strida-", process, "-", count++, "-",
      absl::Hex(std::chrono::system_clock::now().time_since_epoch().count()));
}

}  // namespace strida::os

#endif  // STRIDA_TENSOR_CORE_OS_FILE_COMMON_H_
