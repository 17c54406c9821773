#ifndef STRIDA_SERDE_TESTING_ERRORS_H_
#define STRIDA_SERDE_TESTING_ERRORS_H_

#include <string>

#include "absl/status/status_matchers.h"
#include "gmock/gmock.h"

namespace strida::test {

// Matches a Status or StatusOr that is an error with `text` in its message.
inline auto FailsWith(const std::string& text) {
  return absl_testing::StatusIs(testing::Ne(absl::StatusCode::kOk),
                                testing::HasSubstr(text));
}

}  // namespace strida::test

#endif  // STRIDA_SERDE_TESTING_ERRORS_H_
