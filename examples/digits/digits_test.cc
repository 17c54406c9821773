// Runs the example as a user would.

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/ops.h"

namespace strida {
namespace {

using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using ::testing::Pointwise;
using ::testing::StartsWith;
using ::testing::TempDir;

struct Outcome {
  bool succeeded;
  std::string text;  // Standard output and standard error.
};

// Runs as `bazel run` does for a user who is in TempDir().
Outcome RunExample(const std::string& line) {
  setenv("BUILD_WORKING_DIRECTORY", TempDir().c_str(), /*overwrite=*/1);
  const std::string command = "examples/digits/" + line + " 2>&1";
  FILE* pipe =
      popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  std::string text;
  for (int c; (c = std::fgetc(pipe)) != EOF;) text += static_cast<char>(c);
  return {pclose(pipe) == 0, text};
}

Outcome RunDigits(const std::string& flags) {
  return RunExample("digits " + flags);
}

double NumberAfter(const std::string& label, const std::string& text) {
  return std::stod(text.substr(text.find(label) + label.size()));
}

std::vector<float> Probabilities(const std::string& path) {
  const Tensor<> tensor = LoadTensor(path, CpuDevice()).value();
  EXPECT_EQ(tensor.shape(), Shape({360, 10}));
  return tensor.ToVector<float>().value();
}

TEST(RunModel, PrintsPyTorchsFirstAnswers) {
  const Expr probabilities =
      LoadTensor("examples/digits/pytorch_probabilities.npy", CpuDevice());
  std::ostringstream expected;
  expected << Eval(Slice(ArgMax(probabilities, -1), {Range(0, 10)})).value()
           << "\n";
  const auto [succeeded, text] = RunExample("run_model");
  EXPECT_TRUE(succeeded);
  EXPECT_EQ(text, expected.str());
}

using DigitsOnDevice = ::testing::TestWithParam<std::string>;

TEST_P(DigitsOnDevice, AgreesWithPyTorch) {
  const std::string output = GetParam() + ".npy";
  const auto [succeeded, text] =
      RunDigits("--device=" + GetParam() + " --output=" + output);
  ASSERT_TRUE(succeeded) << text;
  EXPECT_THAT(text, StartsWith("device: " + GetParam()));
  EXPECT_GT(NumberAfter("accuracy: ", text), 0.95);
  EXPECT_LT(NumberAfter("from PyTorch: ", text), 1e-5);
  EXPECT_THAT(
      Probabilities(TempDir() + output),
      Pointwise(FloatNear(1e-5),
                Probabilities("examples/digits/pytorch_probabilities.npy")));
}

INSTANTIATE_TEST_SUITE_P(Cpu, DigitsOnDevice, ::testing::Values("cpu"));
#ifdef STRIDA_HAS_VULKAN
INSTANTIATE_TEST_SUITE_P(Vulkan, DigitsOnDevice, ::testing::Values("vulkan"));
#endif

void ExpectRefusal(const std::string& flags, const std::string& cause) {
  const auto [succeeded, text] = RunDigits(flags);
  EXPECT_FALSE(succeeded);
  EXPECT_THAT(text, MatchesRegex("digits: [^\n]*\n"));
  EXPECT_THAT(text, HasSubstr(cause));
}

TEST(Digits, NamesAnUnknownDevice) { ExpectRefusal("--device=tpu", "tpu"); }

TEST(Digits, NamesAMissingFile) {
  std::filesystem::create_directory(TempDir() + "partial");
  ExpectRefusal("--data=partial", "partial/model.onnx");
  std::filesystem::copy("examples/digits/model.onnx", TempDir() + "partial");
  ExpectRefusal("--data=partial", "partial/images.npy");
}

}  // namespace
}  // namespace strida
