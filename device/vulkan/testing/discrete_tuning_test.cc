// The conformance suite on the kernels that a discrete card gets.

#include "absl/base/no_destructor.h"
#include "strida/device/testing/conformance.h"
#include "strida/device/vulkan/testing/fake_driver.h"

namespace strida::vulkan {
namespace {

auto OpenAsDiscrete() {
  static absl::NoDestructor<FakeDriver> driver;
  driver->is_discrete = true;
  return driver->Open();
}

const bool kRegistered = RegisterConformanceTests({.name = "Discrete",
                                                   .open = OpenAsDiscrete,
                                                   .flushes_subnormals = true,
                                                   .skip_large = true});

}  // namespace
}  // namespace strida::vulkan
