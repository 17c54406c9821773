// What the runtime promises of batching, memory and threads, by its counters.

#include <cstdint>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/runtime/pipelines.h"
#include "strida/device/vulkan/runtime/vulkan_backend.h"
#include "strida/device/vulkan/testing/fake_driver.h"
#include "strida/device/vulkan/testing/support.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"

namespace strida::vulkan {
namespace {

using ::absl_testing::IsOk;
using ::absl_testing::StatusIs;
using ::testing::HasSubstr;

TEST(Runtime, ATenOperatorChainIsOneDispatch) {
  const Device gpu = OpenValidated();
  const Tensor<float> x = Ramp(3, gpu);
  const Counters before = CountersOf(gpu);
  const Expr chain = Abs(-(((x + 1) * 2 - 3) * x + x) / 4 + 5) - 1;
  const Tensor<> y = Must(Eval(chain));
  EXPECT_EQ(CountersOf(gpu).dispatches - before.dispatches, 1);
  EXPECT_EQ(CountersOf(gpu).submits, before.submits) << "it is only queued";
  EXPECT_THAT(y, TensorEq<float>({4, 3.5, 2}));
}

TEST(Runtime, SizesAndScalarsShareAPipeline) {
  const Device gpu = OpenValidated();
  const auto run = [&](int64_t rows, int64_t columns, float scale) {
    const Tensor<> y =
        Must(Eval(Ramp({rows, columns}, gpu) * scale + Ramp(columns, gpu)));
    EXPECT_EQ(Must(y.At<float>({-1, -1})),
              (rows * columns - 1) * scale + (columns - 1));
  };
  run(2, 8, 3);
  const int64_t pipelines = CountersOf(gpu).pipelines;
  run(100, 12, 5);
  run(7, 4000, -1);
  EXPECT_EQ(CountersOf(gpu).pipelines, pipelines);
}

TEST(Runtime, OnlySoManyIdlePipelinesAreKept) {
  FakeDriver driver;
  const Device gpu = Must(driver.Open());
  internal::VulkanBackend& backend = *Must(internal::VulkanBackend::Of(gpu));
  const int64_t before = driver.pipelines_alive;
  internal::Pipelines pipelines(backend.context(), {.cache_directory = ""},
                                /*max_idle=*/4);
  const auto launch = [&](int number) {
    const internal::Pass pass = {
        .source = absl::StrCat("#version 460\nvoid main() {}  // ", number),
        .words = {0},
        .groups = 1,
        .work = 1};
    auto pipeline = Must(pipelines.Get(pass, backend.stream()));
    uint32_t words[] = {0};
    EXPECT_THAT(backend.stream().Dispatch(pass, *pipeline, words, {}, nullptr),
                IsOk());
    return pipeline;
  };
  const auto held = launch(-1);
  for (int i = 1; i <= 20; ++i) {
    launch(0);
    launch(i);
    EXPECT_LE(driver.pipelines_alive - before, 1 + 4);
  }
  EXPECT_EQ(launch(-1), held);
  Counters counters;
  pipelines.AddCounters(counters);
  EXPECT_EQ(counters.pipelines, 22) << "the one in steady use was kept";
  EXPECT_THAT(gpu.Wait(), IsOk());
}

TEST(Runtime, BarriersComeOnlyWhereRangesConflict) {
  const Device gpu = OpenValidated();
  const Tensor<float> x = Ramp(8, gpu);
  Tensor<float> y = Ramp({3, 8}, gpu);
  const auto row = [&](int i) { return Must(y.Mut().Slice({i})); };
  const auto barriers_for = [&](const TensorMut<>& out, const Expr& expr) {
    const int64_t before = CountersOf(gpu).barriers;
    EXPECT_THAT(Assign(out, expr), IsOk());
    return CountersOf(gpu).barriers - before;
  };
  EXPECT_EQ(barriers_for(row(0), x + 1), 0);
  EXPECT_EQ(barriers_for(row(1), x + 2), 0) << "a shared read, another row";
  EXPECT_EQ(barriers_for(row(2), row(0) + 3), 1) << "read after write";
  EXPECT_EQ(barriers_for(row(0), x + 4), 1) << "write after read";
  EXPECT_EQ(barriers_for(row(0), x + 5), 1) << "write after write";
  EXPECT_THAT(y.Slice({kAll, 0}), TensorEq<float>({5, 2, 4}));
}

TEST(Runtime, ASteadyLoopAllocatesCompilesAndIdlesNothing) {
  for (const bool minimum_limits : {false, true}) {
    FakeDriver driver;
    const Device gpu = Must(driver.Open({.minimum_limits = minimum_limits}));
    const auto step = [&] {
      const Tensor<float> x = Ramp(30000, gpu);
      EXPECT_EQ(Must(Must(Eval<float>(Max(x + 1))).Item()), 30000);
    };
    step();
    step();
    const Counters before = CountersOf(gpu);
    const int64_t allocations = driver.allocations;
    for (int i = 0; i < 30; ++i) step();
    const Counters after = CountersOf(gpu);
    EXPECT_EQ(driver.allocations, allocations);
    EXPECT_EQ(driver.idle_waits, 0);
    EXPECT_EQ(after.buffers_created, before.buffers_created);
    EXPECT_EQ(after.pipelines, before.pipelines);
    EXPECT_EQ(after.submits - before.submits, 30);
  }
}

// Without validation, which would take minutes.
TEST(Runtime, MemoryStaysLevelOverAHundredThousandOperations) {
  const Device gpu = Must(Open());
  Tensor<float> x = Ramp(16, gpu);
  const auto held_after = [&](int operations) {
    for (int i = 0; i < operations; ++i) x = Must(Eval<float>(x + 1));
    const Counters counters = CountersOf(gpu);
    return counters.bytes_in_use + counters.bytes_cached;
  };
  const int64_t held = held_after(1000);
  EXPECT_EQ(held_after(99000), held);
  EXPECT_EQ(Must(x.At({1})), 100001);
  EXPECT_LT(CountersOf(gpu).submits, 1000) << "work is batched";
}

TEST(Runtime, FreedMemoryIsKeptUntilItIsAskedBack) {
  const Device gpu = OpenValidated();
  ASSERT_THAT(ReleaseCachedMemory(gpu), IsOk());
  const int64_t idle = CountersOf(gpu).bytes_in_use;
  {
    const Tensor<> x = Must(Empty(1 << 20, DType::kU8, gpu));
    EXPECT_EQ(CountersOf(gpu).bytes_in_use - idle, 1 << 20);
  }
  EXPECT_EQ(CountersOf(gpu).bytes_in_use, idle);
  EXPECT_EQ(CountersOf(gpu).bytes_cached, 1 << 20);
  ASSERT_THAT(ReleaseCachedMemory(gpu), IsOk());
  EXPECT_EQ(CountersOf(gpu).bytes_cached, 0);
}

TEST(Runtime, OnlySeparateMemoryIsStaged) {
  constexpr int64_t kCount = 5'000'001;  // More than the upload ring holds.
  const std::vector<float> expected =
      Must(Ramp(kCount, CpuDevice()).ToVector());
  for (const bool is_separate : {false, true}) {
    const Device gpu = OpenValidated({.minimum_limits = is_separate});
    if (!is_separate && absl::StrContains(gpu.info().description, "discrete")) {
      continue;
    }
    const Counters before = CountersOf(gpu);
    EXPECT_TRUE(Must(Ramp(kCount, gpu).ToVector()) == expected);
    const Counters after = CountersOf(gpu);
    EXPECT_EQ(after.bytes_uploaded - before.bytes_uploaded, 4 * kCount);
    EXPECT_EQ(after.bytes_downloaded - before.bytes_downloaded, 4 * kCount);
    EXPECT_EQ(after.bytes_staged - before.bytes_staged,
              is_separate ? 8 * kCount : 0);
  }
}

TEST(Runtime, ProfileTimesEachShader) {
  const Device gpu = OpenValidated();
  const Tensor<float> x = Ramp({64, 64}, gpu);
  const absl::Time start = absl::Now();
  const std::vector<KernelTime> times = Must(Profile(gpu, [&] {
    absl::Status status = Eval(MatMul(x, x)).status();
    for (int i = 0; i < 300; ++i) status.Update(Eval(x + 1).status());
    return status;
  }));
  const absl::Duration elapsed = absl::Now() - start;
  ASSERT_EQ(times.size(), 2);
  for (const KernelTime& time : times) {
    EXPECT_EQ(time.dispatches, time.name == "product_tiles" ? 1 : 300);
    EXPECT_GT(time.time, absl::ZeroDuration());
    EXPECT_LT(time.time, elapsed);
  }
}

TEST(Runtime, ThreadsShareADevice) {
  for (const bool minimum_limits : {false, true}) {
    const Device gpu = OpenValidated({.minimum_limits = minimum_limits});
    const Tensor<float> shared = Ramp(1000, gpu);
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int t = 0; t < 4; ++t) {
      threads.emplace_back([&, t] {
        for (int i = 0; i < 25; ++i) {
          const auto sum = Eval<float>(Sum(shared * t + Ramp(1000, gpu) + i));
          EXPECT_EQ(Must(sum->Item()), 499500 * (t + 1) + 1000 * i);
        }
      });
    }
  }
}

TEST(Runtime, OtherDevicesAreRefusedByName) {
  EXPECT_THAT(GetCounters(CpuDevice()),
              StatusIs(absl::StatusCode::kInvalidArgument,
                       HasSubstr("cpu is not a Vulkan device")));
  EXPECT_FALSE(IsLost(Device()));
}

}  // namespace

}  // namespace strida::vulkan
