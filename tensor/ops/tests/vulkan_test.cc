#include "absl/status/statusor.h"
#include "gtest/gtest.h"
#include "strida/device/registry.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/ops/tests/ops_test.h"

namespace strida {
namespace {

absl::StatusOr<Device> Open() { return OpenDevice("vulkan"); }

INSTANTIATE_TEST_SUITE_P(Vulkan, OpsTest, testing::Values(&Open));

}  // namespace
}  // namespace strida
