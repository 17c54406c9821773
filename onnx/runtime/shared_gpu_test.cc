// Runs on a device that finds errors late, and that others use too.

#include <thread>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/vulkan_device.h"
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

// The counters show what a copy of the cache would cost.
TEST(BoundOutputs, ACacheIsItsOwnPastAndPresent) {
  const Device gpu = TestDevice();
  const auto load = [&](std::string_view node) {
    return Must(LoadText(
        absl::StrCat("opset_import { version: 24 } graph { input { name: "
                     "'past' } input { name: 'row' }"
                     " input { name: 'at' } output { name: 'present' } ",
                     node, "}"),
        gpu));
  };
  const Session growing =
      load(Op("Concat", "'past','row'", "'present'", Int("axis", 1)));
  const Session fixed =
      load(Op("TensorScatter", "'past','row','at'", "'present'"));
  Tensor<float> cache = Counting({2, 1 << 16, 4});
  const Tensor<> expected = Must(cache.Clone());
  const Tensor<> row = Must(Eval(-Counting({2, 1, 4})));
  const Tensor<> at = Must(Eval(Full(2, 60001, DType::kI64, gpu)));
  const auto first = [&](int64_t rows) {
    return Must(cache.Mut().Slice({kAll, Range(0, rows)}));
  };
  ASSERT_EQ(vulkan::ReleaseCachedMemory(gpu), absl::OkStatus());
  const vulkan::Counters before = Must(vulkan::GetCounters(gpu));
  Must(growing.Run({{"past", first(60000)}, {"row", row}, {"at", at}},
                   {.outputs = {{"present", first(60001)}}}));
  EXPECT_EQ(Must(vulkan::GetCounters(gpu)).dispatches - before.dispatches, 1);
  Must(fixed.Run({{"past", cache}, {"row", row}, {"at", at}},
                 {.outputs = {{"present", cache}}}));
  EXPECT_LT(Must(vulkan::GetCounters(gpu)).bytes_cached, cache.num_bytes() / 8);
  EXPECT_THAT(cache,
              TensorEq(Concat({Slice(expected, {kAll, Range(0, 60000)}), row,
                               row, Slice(expected, {kAll, Range(60002, {})})},
                              1)));
}

}  // namespace
}  // namespace strida::onnx
