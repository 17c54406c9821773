// Classifies handwritten digits, on strida's CPU device and on our own.

#include <cstdlib>
#include <string>

#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "backend/scalar_device.h"
#include "device/registry.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "onnx/model.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/model.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/ops.h"
#include "tensor/ops.h"

namespace app {
namespace {

using ::absl_testing::IsOkAndHolds;
using ::strida::Device;
using ::strida::Expr;

static_assert(kHasOwnModelHeader && kHasOwnOpsHeader && kHasOwnRegistryHeader);

// The other files lie beside the model, whose path BUILD.bazel passes.
std::string DataPath(const std::string& name) {
  const std::string model = std::getenv("DIGITS_MODEL");
  return model.substr(0, model.rfind('/') + 1) + name;
}

Expr Load(const std::string& name, const Device& device) {
  return strida::LoadTensor(DataPath(name), device);
}

Expr Probabilities(const Device& device) {
  STRIDA_ASSIGN_OR_RETURN(auto model,
                          strida::onnx::Model::Open(DataPath("model.onnx")));
  const auto linear = [&](const Expr& x, const std::string& layer) {
    const Expr weight = model.weights().Load(layer + ".weight", device);
    return MatMul(x, Transpose(weight)) +
           model.weights().Load(layer + ".bias", device);
  };
  const Expr pixels = AsType(Load("images.npy", device), strida::DType::kF32);
  return Softmax(linear(Relu(linear(pixels / 16, "fc1")), "fc2"));
}

absl::StatusOr<float> Number(const Expr& expr) {
  STRIDA_ASSIGN_OR_RETURN(
      auto tensor, strida::Eval<float>(AsType(expr, strida::DType::kF32)));
  return tensor.Item();
}

void ExpectAgreesWithPyTorch(const Device& device) {
  const Expr ours = Probabilities(device);
  const Expr theirs = Load("pytorch_probabilities.npy", device);
  EXPECT_THAT(Number(Max(Abs(ours - theirs))),
              IsOkAndHolds(testing::Lt(1e-5F)));
  EXPECT_THAT(Number(Sum(ArgMax(ours, -1) == Load("labels.npy", device))),
              IsOkAndHolds(347));  // Of 360.
}

TEST(Digits, OnTheCpu) { ExpectAgreesWithPyTorch(strida::CpuDevice()); }
TEST(Digits, OnOurDevice) { ExpectAgreesWithPyTorch(OpenScalarDevice()); }

}  // namespace
}  // namespace app
