#include "absl/base/no_destructor.h"
#include "absl/status/statusor.h"
#include "gtest/gtest.h"
#include "strida/device/registry.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/ops/tests/ops_test.h"

namespace strida {
namespace {

// Stays open, so that the tests share their compiled shaders.
absl::StatusOr<Device> Open() {
  static const absl::NoDestructor device(OpenDevice("vulkan"));
  return *device;
}

INSTANTIATE_TEST_SUITE_P(Vulkan, OpsTest, testing::Values(&Open));

}  // namespace
}  // namespace strida
