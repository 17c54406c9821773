#include "strida/device/registry.h"

#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/tensor/backend/device.h"

namespace strida {
namespace {

using ::absl::StatusCode;
using ::absl_testing::IsOk;
using ::absl_testing::IsOkAndHolds;
using ::absl_testing::StatusIs;
using ::testing::StartsWith;

TEST(Registry, EveryListedDeviceOpensUnderItsName) {
  const std::vector<DeviceInfo> devices = ListDevices();
  ASSERT_FALSE(devices.empty());
  EXPECT_EQ(devices[0].name, "cpu");
  for (const DeviceInfo& info : devices) {
    const absl::StatusOr<Device> device = OpenDevice(info.name);
    ASSERT_THAT(device, IsOk());
    EXPECT_EQ(device->name(), info.name);
    EXPECT_EQ(device->info().description, info.description);
    EXPECT_THAT(OpenDevice(info.name), IsOkAndHolds(*device));
  }
}

TEST(Registry, VulkanIsTheFirstAndClosesWhenDropped) {
  if (ListDevices().size() == 1) {
    EXPECT_THAT(OpenDevice("vulkan"), StatusIs(StatusCode::kFailedPrecondition,
                                               StartsWith("vulkan: ")));
    return;
  }
  internal::WeakDevice weak;
  {
    const absl::StatusOr<Device> device = OpenDevice("vulkan");
    ASSERT_THAT(device, IsOk());
    EXPECT_THAT(OpenDevice("vulkan:0"), IsOkAndHolds(*device));
    weak = internal::WeakDevice(*device);
  }
  EXPECT_FALSE(weak.Lock());
  EXPECT_THAT(OpenDevice("vulkan:99"),
              StatusIs(StatusCode::kNotFound,
                       StartsWith("vulkan:99: there is no such device")));
}

TEST(Registry, AnUnknownNameGetsOneLine) {
  EXPECT_THAT(
      OpenDevice("cuda\n"),
      StatusIs(StatusCode::kInvalidArgument,
               R"(unknown device "cuda\n": use cpu, vulkan or vulkan:N)"));
  for (const char* name : {"", "CPU", "vulkan:", "vulkan:-1", "vulkan: 0",
                           "vulkan:0x", "vulkan:99999999999"}) {
    EXPECT_THAT(OpenDevice(name), StatusIs(StatusCode::kInvalidArgument,
                                           StartsWith("unknown device")));
  }
}

}  // namespace

}  // namespace strida
