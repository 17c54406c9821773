#ifndef STRIDA_SERDE_PYTORCH_TEST_ARCHIVES_H_
#define STRIDA_SERDE_PYTORCH_TEST_ARCHIVES_H_

// Checkpoints made by hand, for tests.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/serde/reader.h"

namespace strida::test {

// The pickle of the i16 storage "k", and of its first `size` elements.
std::string StoragePickle();
std::string TensorPickle(char size = 2);

// Names and contents.
using Members = std::vector<std::pair<std::string, std::string>>;
std::string Zip(const Members& members, bool deflate = false);

// With "abcd" as the storage "k", if the pickle mentions a storage.
absl::StatusOr<TensorFile> OpenPickle(std::string_view pickle,
                                      std::string_view order = "little");

std::string Repeat(std::string_view text, int count);

}  // namespace strida::test

#endif  // STRIDA_SERDE_PYTORCH_TEST_ARCHIVES_H_
