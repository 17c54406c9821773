#include <string_view>

#include "absl/base/no_destructor.h"
#include "gtest/gtest.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/tests/test_util.h"

namespace strida {

Device TestDevice() {
  static const absl::NoDestructor<Device> kDevice(
      Must(vulkan::Open({.on_validation_message = [](std::string_view message) {
        ADD_FAILURE() << message;
      }})));
  return *kDevice;
}

}  // namespace strida
