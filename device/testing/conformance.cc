#include "strida/device/testing/conformance.h"

#include <memory>
#include <optional>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/status/statusor.h"
#include "gtest/gtest.h"
#include "strida/device/testing/harness.h"
#include "strida/device/testing/tests.h"
#include "strida/tensor/backend/device.h"

namespace strida {
namespace conformance {
namespace {

class Fixture : public ::testing::Test {
 public:
  Fixture(const ConformanceTarget& target, conformance::Test test)
      : target_(target), test_(test) {}

  static void TearDownTestSuite() { SuiteDevice().reset(); }

 private:
  // GoogleTest runs one suite at a time.
  static std::optional<absl::StatusOr<Device>>& SuiteDevice() {
    static absl::NoDestructor<std::optional<absl::StatusOr<Device>>> device;
    return *device;
  }

  void TestBody() override {
    std::optional<absl::StatusOr<Device>>& slot = SuiteDevice();
    const absl::StatusOr<Device>& device =
        slot ? *slot : slot.emplace(target_.open());
    if (!Harness::ExpectOk("opening the device", device.status())) return;
    Harness harness(target_, *device);
    test_.body(harness);
    Harness::ExpectOk("the last Wait", device->Wait());
  }

  const ConformanceTarget& target_;
  conformance::Test test_;
};

void Register(const std::shared_ptr<const ConformanceTarget>& target) {
  for (const auto family :
       {MemoryTests, FloatOpTests, IntegerOpTests, CastTests, MapTests,
        ReduceTests, MatMulTests, NarrowMatMulTests, QuantizedTests,
        IndexingTests, ErrorTests, ScanAndSortTests, RowTests, ConvolutionTests,
        AttentionTests, PlanTests, EdgeTests, ScaleTests}) {
    for (const Test& test : family()) {
      if (family == ScaleTests && target->skip_large) continue;
      ::testing::RegisterTest(
          target->name.c_str(), test.name, nullptr, nullptr, __FILE__, __LINE__,
          [target, test] { return new Fixture(*target, test); });
    }
  }
}

}  // namespace
}  // namespace conformance

bool RegisterConformanceTests(ConformanceTarget target) {
  conformance::Register(std::make_shared<ConformanceTarget>(std::move(target)));
  return true;
}

}  // namespace strida
