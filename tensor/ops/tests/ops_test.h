#ifndef STRIDA_TENSOR_OPS_TESTS_OPS_TEST_H_
#define STRIDA_TENSOR_OPS_TESTS_OPS_TEST_H_

// The fixture of the tests that run on a device. Each test binary instantiates
// them for its own.

#include <vector>

#include "absl/status/statusor.h"
#include "gtest/gtest.h"
#include "strida/tensor/ops.h"

namespace strida {

using DeviceOpener = absl::StatusOr<Device> (*)();

class OpsTest : public testing::TestWithParam<DeviceOpener> {
 protected:
  void SetUp() override {
    const absl::StatusOr<Device> opened = GetParam()();
    ASSERT_TRUE(opened.ok()) << opened.status();
    device_ = *opened;
  }

  template <Element T>
  Expr Of(const std::vector<T>& values, const Shape& shape = -1) const {
    return AsArray(values, shape, device_);
  }

  Device device_;
};

// The elements of `x` cast to `T`, or none after a failure of the test.
template <Element T>
std::vector<T> Read(const Expr& x) {
  const absl::StatusOr<Tensor<T>> tensor = Eval<T>(AsType(x, kDTypeOf<T>));
  const absl::StatusOr<std::vector<T>> values =
      tensor.ok() ? tensor->ToVector() : tensor.status();
  EXPECT_TRUE(values.ok()) << values.status();
  return values.value_or(std::vector<T>());
}

}  // namespace strida

#endif  // STRIDA_TENSOR_OPS_TESTS_OPS_TEST_H_
