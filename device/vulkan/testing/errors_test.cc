// How an error that is found late stays with the bytes that it spoiled. The
// conformance suite has what holds for every device.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <random>
#include <set>
#include <span>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/vulkan/kernels/footprint.h"
#include "strida/device/vulkan/runtime/byte_set.h"
#include "strida/device/vulkan/runtime/damage.h"
#include "strida/device/vulkan/testing/support.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"

namespace strida::vulkan {
namespace {

using ::absl_testing::IsOk;
using ::absl_testing::IsOkAndHolds;
using ::absl_testing::StatusIs;
using internal::Footprint;
using ::testing::HasSubstr;

auto FailsAt(int index) {
  return StatusIs(absl::StatusCode::kOutOfRange,
                  HasSubstr(absl::StrCat("index ", index, " is")));
}

// {0, index}, unless `index` is 5 or more.
Expr Pair(int32_t index, const Device& gpu) {
  return Take(Ramp(5, gpu), AsArray<int32_t>({0, index}, 2, gpu));
}

TEST(Errors, EveryWayOfReadingGivesTheError) {
  for (const bool minimum_limits : {false, true}) {
    const Device gpu = OpenValidated({.minimum_limits = minimum_limits});
    const Tensor<float> x = Must(Eval<float>(Pair(7, gpu)));
    const Tensor<float> other = Must(Eval<float>(Pair(9, gpu)));
    EXPECT_THAT(x.ToVector(), FailsAt(7));
    EXPECT_THAT(other.ToVector(), FailsAt(9));
    EXPECT_THAT(x.At({0}), FailsAt(7));
    EXPECT_THAT(Must(x.Slice({1})).Item(), FailsAt(7));
    EXPECT_THAT(Must(x.Slice({Range({}, {}, -1)})).ToVector(), FailsAt(7));
    EXPECT_THAT(Must(x.Clone()).ToVector(), FailsAt(7));
    EXPECT_THAT(x.To(CpuDevice()), FailsAt(7));
    EXPECT_THAT(x.To(OpenValidated()), FailsAt(7));
    EXPECT_THAT(gpu.Wait(), IsOk());
  }
}

TEST(Errors, OnlyTheElementsThatWereWrittenFail) {
  const Device gpu = OpenValidated();
  Tensor<float> x = Ramp({2, 3}, gpu);
  const auto column = [&](int i) { return Must(x.Mut().Slice({kAll, i})); };
  ASSERT_THAT(Assign(column(0), Pair(7, gpu)), IsOk());
  ASSERT_THAT(Assign(column(2), Pair(9, gpu)), IsOk());
  EXPECT_THAT(column(1) + 1, TensorEq<float>({2, 5}));
  EXPECT_THAT(column(2).ToVector(), FailsAt(9));
  EXPECT_THAT(column(0).ToVector(), FailsAt(7));

  ASSERT_THAT(Assign(column(2), Pair(4, gpu)), IsOk());
  ASSERT_THAT(x.Mut().Set({0, 0}, 8.0F), IsOk());
  EXPECT_THAT(x.Slice({0}), TensorEq<float>({8, 1, 0}));
  EXPECT_THAT(x.ToVector(), FailsAt(7));
  ASSERT_THAT(x.Mut().Set({1, 0}, 6.0F), IsOk());
  EXPECT_THAT(x, TensorEq<float>({8, 1, 0, 6, 4, 4}, {2, 3}));
}

TEST(Errors, WorkSeesTheErrorAsItWasWhenQueued) {
  const Device gpu = OpenValidated();
  Tensor<float> x = Ramp(2, gpu);
  const Tensor<float> before = Must(Eval<float>(x + 1));
  ASSERT_THAT(Assign(x.Mut(), Pair(7, gpu)), IsOk());
  ASSERT_THAT(Assign(x.Mut(), x + 1), IsOk());
  const Tensor<float> during = Must(Eval<float>(x + 1));
  const float values[] = {3, 4};
  ASSERT_THAT(x.Mut().WriteBytes(std::as_bytes(std::span(values))), IsOk());
  EXPECT_THAT(x + 1, TensorEq<float>({4, 5}));
  EXPECT_THAT(before, TensorEq<float>({1, 2}));
  EXPECT_THAT(during.ToVector(), FailsAt(7));
}

TEST(Errors, AScatterInPlaceNeitherClearsNorSpreadsAnError) {
  const Device gpu = OpenValidated();
  Tensor<float> x = Ramp(4, gpu);
  const auto add_at = [&](int32_t index) {
    return Assign(x.Mut(),
                  ScatterAdd(x, {AsArray<int32_t>({index}, 1, gpu)}, 1));
  };
  ASSERT_THAT(Assign(x.Mut().Slice({Range(0, 2)}), Pair(7, gpu)), IsOk());
  ASSERT_THAT(add_at(3), IsOk());
  EXPECT_THAT(x.At({0}), FailsAt(7));
  EXPECT_THAT(x.At({3}), IsOkAndHolds(4));
  ASSERT_THAT(add_at(9), IsOk());
  EXPECT_THAT(x.At({3}), FailsAt(9));
}

TEST(Errors, AReadCountsForAllThatItsResultDependsOn) {
  const Device gpu = OpenValidated();
  EXPECT_THAT(Must(Eval<float>(Pair(7, gpu) + Pair(7, gpu))).ToVector(),
              FailsAt(7));
  EXPECT_THAT(gpu.Wait(), IsOk());

  // And for no other, however many come and go.
  for (int i = 0; i < 100; ++i) {
    const Tensor<float> x = Must(Eval<float>(Pair(100 + i, gpu)));
    if (i != 40 && i != 70) EXPECT_THAT(x.ToVector(), FailsAt(100 + i));
  }
  EXPECT_THAT(gpu.Wait(), FailsAt(140));
}

TEST(Errors, AProfileLeavesThemToTheirReaders) {
  const Device gpu = OpenValidated();
  ASSERT_THAT(Eval(Pair(7, gpu)), IsOk());
  EXPECT_THAT(Profile(gpu, [&] { return Eval(Pair(1, gpu)).status(); }),
              IsOk());
  EXPECT_THAT(gpu.Wait(), FailsAt(7));
}

// Without validation, which would take minutes.
TEST(Errors, ALongChainOfFailuresGivesTheFirst) {
  const Device gpu = Must(Open());
  Tensor<float> x = Must(Eval<float>(Pair(7, gpu)));
  const Expr more = Pair(9, gpu);
  for (int i = 0; i < 10000; ++i) x = Must(Eval<float>(x + more));
  EXPECT_THAT(x.ToVector(), FailsAt(7));
}

TEST(Errors, ManyWritesBehindAnUnfinishedCheckLoseNothing) {
  const Device gpu = OpenValidated();
  Tensor<float> x = Must(Eval<float>(Pair(7, gpu)));
  ASSERT_THAT(gpu.Wait(), FailsAt(7));
  const Tensor<float> unfinished = Must(Eval<float>(Pair(9, gpu)));
  const int64_t submits = CountersOf(gpu).submits;
  for (int i = 0; i < 5000; ++i) ASSERT_THAT(x.Mut().Set({0}, 1.0F), IsOk());
  EXPECT_GT(CountersOf(gpu).submits, submits) << "or the log grows for ever";
  EXPECT_THAT(x.At({0}), IsOkAndHolds(1));
  EXPECT_THAT(x.At({1}), FailsAt(7));
  EXPECT_THAT(unfinished.ToVector(), FailsAt(9));
}

TEST(Damage, KeepsFewFailuresButEveryByte) {
  constexpr int kBytes = 2000;
  internal::Damage damage(2 * kBytes);
  std::vector<std::weak_ptr<internal::Failure>> failures;
  for (int i = 0; i < kBytes; ++i) {
    const auto failure = std::make_shared<internal::Failure>();
    failures.push_back(failure);
    damage.Add({.begin = 2 * i, .run_bytes = 1}, {failure});
  }
  EXPECT_LT(absl::c_count_if(failures, [](auto& f) { return !f.expired(); }),
            300);
  for (int i = 0; i < 2 * kBytes; ++i) {
    internal::Causes causes;
    damage.Collect({.begin = i, .run_bytes = 1}, causes);
    ASSERT_EQ(causes.empty(), i % 2 == 1) << i;
  }
}

TEST(ByteSet, AgreesWithASetOverRandomViews) {
  constexpr int64_t kSize = 602;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  internal::ByteSet set(kSize);
  std::set<int64_t> model;
  for (int trial = 0; trial < 5000; ++trial) {
    Dims shape = {kSize / 2};
    backend::Operand operand = {DType::kU16, {1}};
    if (random() % 16 != 0) {
      shape.resize(random() % 4);
      operand.strides.resize(shape.size());
      for (int64_t& extent : shape) extent = 1 + random() % 6;
      for (int64_t& stride : operand.strides) {
        stride = static_cast<int64_t>(random() % 41) - 20;
      }
    }
    std::set<int64_t> bytes = {0, 1};
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      for (const int64_t byte : std::set(bytes)) {
        for (int64_t i = 1; i < shape[axis]; ++i) {
          bytes.insert(byte + 2 * i * operand.strides[axis]);
        }
      }
    }
    const int64_t room = kSize - (*bytes.rbegin() - *bytes.begin());
    const int64_t offset = random() % room - *bytes.begin();
    Footprint footprint = Footprint::Of(Footprint::Use::kRead, operand, shape);
    footprint.begin += offset;

    ASSERT_EQ(set.Intersects(footprint), absl::c_any_of(bytes, [&](int64_t b) {
                return model.contains(offset + b);
              }));
    const bool adds = random() % 4 == 0;
    adds ? set.Add(footprint) : set.Remove(footprint);
    for (const int64_t byte : bytes) {
      model.erase(offset + byte);
      if (adds) model.insert(offset + byte);
    }
    ASSERT_EQ(set.empty(), model.empty());
  }
}

}  // namespace

}  // namespace strida::vulkan
