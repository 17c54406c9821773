#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "gtest/gtest.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/fft/fft.h"
#include "strida/tensor/fft/tests/checks.h"
#include "strida/tensor/fft/tests/reference.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::fft {
namespace {

// Most of them compile a shader.
TEST(VulkanTest, GetsRandomCallsRight) {
  ExpectRandomCallsRight(8, 6000, TestDevice());
}

TEST(VulkanTest, KeepsWithinTheMinimumLimits) {
  const Device device =
      Must(vulkan::Open({.minimum_limits = true,
                         .on_validation_message = [](std::string_view message) {
                           ADD_FAILURE() << message;
                         }}));
  for (const int64_t n : {1024, 2048, 127 * 127, 1031}) {
    ExpectRight(kFunctions[0], n, 2, false, DType::kF32, device);
  }
  EXPECT_EQ(Eval(Fft(Noise(8, DType::kC128, device))).status().code(),
            absl::StatusCode::kUnimplemented);
}

}  // namespace
}  // namespace strida::fft
