#ifndef STRIDA_TOOLS_CLI_TEST_FIXTURE_H_
#define STRIDA_TOOLS_CLI_TEST_FIXTURE_H_

// Runs the built command, as a user would, in a folder of sample files.

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/testing/test_util.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/memory.h"

namespace strida::cli {

template <typename T = float>
TensorView<> Make(const std::vector<T>& values, const Shape& shape = -1) {
  return onnx::Must(AsArray(values, shape, CpuDevice()));
}

class Strida : public testing::Test {
 protected:
  Strida() {
    std::filesystem::create_directories(folder_);
    for (const std::filesystem::path file :
         {"examples/digits/model.onnx", "examples/digits/images.npy",
          "examples/digits/pixels.npy",
          "examples/digits/pytorch_probabilities.npy",
          "onnx/testdata/all_types.onnx", "onnx/testdata/everywhere.onnx",
          "onnx/testdata/sequence.pb", "onnx/testdata/sparse.pb",
          "serde/testing/data/checkpoint.ckpt", "serde/testing/data/script.ot",
          "serde/testing/data/sparse.pt", "serde/testing/data/unusual.pt"}) {
      onnx::WriteFile(Path(file.filename()), onnx::ReadFile(file));
    }
    Save("net.safetensors",
         {{"net.fc.weight", Make({1, 2, 3, 4, 5, 6}, {2, 3})},
          {"net.fc.bias", Make({0.5, 1e-9F})},
          {"steps", Make<int64_t>({3001})}});
  }
  ~Strida() override { std::filesystem::remove_all(folder_); }

  std::string Path(const std::string& name) const { return folder_ / name; }
  void Save(const std::string& name, const std::vector<NamedTensor>& tensors) {
    ABSL_ASSERT_OK(SaveTensors(Path(name), tensors));
  }
  absl::StatusOr<Tensor<>> Load(const std::string& file,
                                std::string_view name) const {
    return onnx::Must(OpenTensorFile(Path(file))).Load(name, CpuDevice());
  }

  // Returns stdout and then stderr, and checks the exit code.
  std::string Run(std::string_view arguments, int code = 0) const {
    const std::string line =
        absl::StrCat("cd '", folder_.string(), "' && '",
                     std::filesystem::absolute("tools/strida").string(), "' ",
                     arguments, " >stdout 2>stderr; echo $? >code");
    // NOLINTNEXTLINE(bugprone-command-processor): the test is of a shell's use.
    EXPECT_EQ(std::system(line.c_str()), 0);
    const std::string out = onnx::ReadFile(Path("stdout"));
    const std::string errors = onnx::ReadFile(Path("stderr"));
    EXPECT_EQ(onnx::ReadFile(Path("code")), absl::StrCat(code, "\n"))
        << arguments << "\n"
        << out << errors;
    if (code == 2) {
      EXPECT_EQ(out, "") << arguments;
    }
    return out + errors;
  }

  const std::filesystem::path folder_ =
      std::filesystem::path(testing::TempDir()) / "strida test";
};

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_TEST_FIXTURE_H_
