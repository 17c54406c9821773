#ifndef STRIDA_SERDE_NUMPY_NPY_STRINGS_H_
#define STRIDA_SERDE_NUMPY_NPY_STRINGS_H_

// NumPy's strings, which have a fixed width and are padded with zeros.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace strida::internal {

// Splits `data` into items of `item_size` bytes. With `is_utf32` they are
// little-endian UTF-32 and become UTF-8.
absl::StatusOr<std::vector<std::string>> DecodeNpyStrings(std::string_view data,
                                                          int64_t item_size,
                                                          bool is_utf32);

struct NpyStrings {
  std::string descr;
  std::string data;
};
// As text if all the strings are UTF-8, and otherwise as bytes.
absl::StatusOr<NpyStrings> EncodeNpyStrings(std::vector<std::string> strings);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_NUMPY_NPY_STRINGS_H_
