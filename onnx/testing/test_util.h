#ifndef STRIDA_ONNX_TESTING_TEST_UTIL_H_
#define STRIDA_ONNX_TESTING_TEST_UTIL_H_

#include <fstream>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "google/protobuf/text_format.h"
#include "gtest/gtest.h"

namespace strida::onnx {

// The value, or else the end of the test program.
template <typename T>
T Must(absl::StatusOr<T> result) {
  return std::move(result).value();
}

inline auto Refused(std::string_view message) {
  return absl_testing::StatusIs(testing::Ne(absl::StatusCode::kOk),
                                testing::HasSubstr(std::string(message)));
}

template <typename Proto>
Proto FromText(std::string_view text) {
  Proto proto;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &proto));
  return proto;
}

inline std::string ReadFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

inline void WriteFile(const std::string& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

}  // namespace strida::onnx

#endif  // STRIDA_ONNX_TESTING_TEST_UTIL_H_
