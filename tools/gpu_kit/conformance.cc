#include "strida/tools/gpu_kit/conformance.h"

#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "strida/device/testing/conformance.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/ops.h"

namespace strida::gpu_kit {
namespace {

// Skips the tests that would start after a deadline, and counts them.
class Deadline : public testing::EmptyTestEventListener {
 public:
  explicit Deadline(absl::Time time) : time_(time) {}
  int missed() const { return missed_; }

 private:
  void OnTestStart(const testing::TestInfo&) override {
    if (absl::Now() < time_) return;
    ++missed_;
    GTEST_SKIP();
  }

  absl::Time time_;
  int missed_ = 0;
};

}  // namespace

absl::StatusOr<std::string> RunConformance(const Device& device,
                                           const std::string& filter,
                                           absl::Time until) {
  ConformanceTarget target = {.name = "Vulkan",
                              .open = [device] { return device; },
                              .flushes_subnormals = true,
                              .approximate_division = true};
  if (absl::IsUnimplemented(Eval(Ones(1, DType::kF64, device) * 3).status())) {
    target.refused_dtypes = {DType::kF64, DType::kC128};
  }
  RegisterConformanceTests(std::move(target));
  GTEST_FLAG_SET(brief, true);
  GTEST_FLAG_SET(filter, filter);
  testing::InitGoogleTest();
  testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  auto* deadline = new Deadline(until);
  tests.listeners().Append(deadline);
  const bool passed = RUN_ALL_TESTS() == 0;
  std::string line = absl::StrFormat(
      "%d passed, %d failed, %d do not apply, %d not run for lack of time",
      tests.successful_test_count(), tests.failed_test_count(),
      tests.skipped_test_count() - deadline->missed(), deadline->missed());
  if (!passed) return absl::InternalError(line);
  return line;
}

}  // namespace strida::gpu_kit
