// Runs the example as a user would. against_pytorch.py checks its numbers.

#include <cstdio>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/serde/tensor_file.h"

namespace strida {
namespace {

using ::testing::HasSubstr;

// Standard output and standard error, and "failed" if it did.
std::string Train(const std::string& flags) {
  const std::string command =
      "examples/train/train " + flags + " 2>&1 || echo failed";
  FILE* pipe =
      popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  std::string text;
  for (int c; (c = std::fgetc(pipe)) != EOF;) text += static_cast<char>(c);
  pclose(pipe);
  return text;
}

TEST(Train, LearnsTheDigitsAndSavesOnlyItsWeights) {
  const std::string path = testing::TempDir() + "weights.pt";
  const std::string text = Train("--output=" + path);
  ASSERT_THAT(text, HasSubstr("step 300/300  loss 0.0"));
  EXPECT_GT(std::stod(text.substr(text.find("accuracy: ") + 10)), 0.95);
  EXPECT_EQ(OpenTensorFile(path).value().entries().size(), 6);
}

TEST(Train, NamesABadFlag) {
  EXPECT_THAT(Train("--every=0"), HasSubstr("--every 1 or more\nfailed"));
  EXPECT_THAT(Train("--device=abacus"), HasSubstr("abacus"));
}

}  // namespace
}  // namespace strida
