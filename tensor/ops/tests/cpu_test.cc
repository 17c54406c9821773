#include "absl/status/statusor.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/ops/tests/ops_test.h"

namespace strida {
namespace {

absl::StatusOr<Device> Open() { return CpuDevice(); }

INSTANTIATE_TEST_SUITE_P(Cpu, OpsTest, testing::Values(&Open));

}  // namespace
}  // namespace strida
