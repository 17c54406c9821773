// Runs on a device that finds errors late, and that others use too.

#include <thread>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/onnx/runtime/session.h"
#include "strida/onnx/runtime/test_models.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::onnx {
namespace {

using ::absl_testing::IsOk;
using ::absl_testing::StatusIs;
using ::testing::AllOf;
using ::testing::HasSubstr;

// x, and then x at the indices that it holds.
Session Lookup() {
  return Must(Load(
      Op("Cast", "'x'", "'at'", "attribute { name: 'to' type: INT i: 7 }") +
          Op("Gather", "'x','at'", "'found'") +
          Op("Concat", "'x','found'", "'y'",
             "attribute { name: 'axis' type: INT i: 0 }"),
      "", TestDevice()));
}

Tensor<float> Pair(float second) {
  return Must(AsArray<float>({1, second}, 2, TestDevice()));
}

TEST(SharedGpu, OnlyTheRunWithTheBadIndexFails) {
  constexpr int kRuns = 300;
  const Session session = Lookup();
  std::thread offender([&] {
    for (int i = 0; i < kRuns; ++i) {
      EXPECT_THAT(session.Run({{"x", Pair(7)}}),
                  StatusIs(absl::StatusCode::kOutOfRange,
                           AllOf(HasSubstr("Gather"), HasSubstr("index 7"))));
    }
  });
  for (int i = 0; i < kRuns; ++i) {
    EXPECT_THAT(RunOn(session, Pair(0)), TensorEq<float>({1, 0, 0, 1}));
  }
  offender.join();
  EXPECT_THAT(TestDevice().Wait(), IsOk());
}

TEST(SharedGpu, ARunLeavesAnotherErrorForWait) {
  const Session session = Lookup();
  for (const bool profile : {false, true}) {
    ASSERT_THAT(Eval(Take(Pair(0), AsType(Pair(7), DType::kI32))), IsOk());
    RunReport report;
    RunOptions options;
    options.profile = profile;
    options.report = &report;
    EXPECT_THAT(RunOn(session, Pair(0), options),
                TensorEq<float>({1, 0, 0, 1}));
    EXPECT_THAT(TestDevice().Wait(), StatusIs(absl::StatusCode::kOutOfRange));
  }
}

}  // namespace
}  // namespace strida::onnx
