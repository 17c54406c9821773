// Plans that are recorded once and submitted again.

#include <cstdint>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/testing/fake_driver.h"
#include "strida/device/vulkan/testing/support.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"
#include "strida/tensor/tensor.h"
#include "strida/tensor/testing/matchers.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan {
namespace {

using ::absl_testing::IsOk;
using ::absl_testing::StatusIs;
using ::testing::HasSubstr;

// Each of `depth` steps is two kernels, with temporaries between them.
Expr Chain(Expr x, int depth) {
  for (int i = 0; i < depth; ++i) x = Remainder(Flip(x) + Max(x) * x + i, 17);
  return x;
}

Tensor<> Random(const Shape& shape, DType dtype, int seed) {
  return Must(Eval(AsType(
      RandomIntegers(0, 9, shape, DType::kI32, CpuDevice(), seed), dtype)));
}

TEST(Replay, AWarmRunRecordsNothingAndIsOneSubmission) {
  for (const bool minimum_limits : {false, true}) {
    FakeDriver driver;
    const Device gpu = Must(driver.Open({.minimum_limits = minimum_limits}));
    const Expr x = Placeholder(40, DType::kI32, gpu);
    const Plan plan = Must(Compile({x}, {Chain(x, 100)}));
    std::vector<Tensor<>> kept;  // So that each run has new addresses.
    for (int run = 0; run < 6; ++run) {
      const Counters before = CountersOf(gpu);
      const int64_t recorded = driver.dispatches_recorded;
      const Tensor<> input = Random(40, DType::kI32, run);
      kept.push_back(Must(input.To(gpu)));
      Tensor<> output = std::move(Must(plan.Run({kept.back()}))[0]);
      EXPECT_THAT(output.To(CpuDevice()), TensorEq(Chain(input, 100)));
      kept.push_back(std::move(output));
      const Counters after = CountersOf(gpu);
      EXPECT_GE(after.dispatches - before.dispatches, 200);
      EXPECT_EQ(after.replays - before.replays, run > 0);
      EXPECT_EQ(driver.dispatches_recorded == recorded, run > 1);
      if (run > 0) {
        EXPECT_EQ(after.submits - before.submits, 1);
      }
    }
  }
}

TEST(Replay, QueuedRunsKeepTheirOwnAddresses) {
  const Device gpu = OpenValidated();
  const Expr x = Placeholder(40, DType::kI32, gpu);
  const Plan plan = Must(Compile({x}, {Chain(x, 3)}));
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int t = 0; t < 3; ++t) {
    threads.emplace_back([&, t] {
      std::vector<Tensor<>> outputs;
      outputs.reserve(30);
      for (int run = 0; run < 30; ++run) {
        outputs.push_back(std::move(Must(
            plan.Run({Must(Random(40, DType::kI32, t + run).To(gpu))}))[0]));
      }
      for (int run = 0; run < 30; ++run) {
        EXPECT_THAT(outputs[run].To(CpuDevice()),
                    TensorEq(Chain(Random(40, DType::kI32, t + run), 3)));
      }
    });
  }
  threads.clear();
  EXPECT_GT(CountersOf(gpu).replays, 0);
}

// Windows of one tensor, at any alignment and overlapping in any way.
TEST(Replay, FollowsOperandsWhereverTheyLie) {
  for (const DType dtype : {DType::kU8, DType::kF32}) {
    const Device gpu = OpenValidated({.minimum_limits = dtype == DType::kU8});
    const auto compile = [&](const Device& device) {
      const Expr a = Placeholder(8, dtype, device),
                 b = Placeholder(8, dtype, device);
      return Must(Compile(
          {a, b}, {Remainder(a + Flip(b), 11), Remainder(Max(a) + b + 1, 13)}));
    };
    const Plan plans[] = {compile(gpu), compile(CpuDevice())};
    Tensor<> memory[] = {Must(Random(60, dtype, 0).To(gpu)),
                         Random(60, dtype, 0)};
    std::minstd_rand random(1);
    int64_t starts[] = {0, 12, 24, 36};
    for (int run = 0; run < 300; ++run) {
      if (run % 5 == 4)
        starts[random() % 4] = static_cast<int64_t>(
            run % 2 == 0 ? random() % 14 * 4 : random() % 53);
      for (int side = 0; side < 2; ++side) {
        const auto window = [&](int i) {
          return Must(
              memory[side].Mut().Slice({Range(starts[i], starts[i] + 8)}));
        };
        ASSERT_THAT(
            plans[side].Run({window(0), window(1)}, {window(2), window(3)}),
            IsOk());
      }
      ASSERT_THAT(memory[0].To(CpuDevice()), TensorEq(memory[1])) << run;
    }
    EXPECT_GT(CountersOf(gpu).replays, 50);
  }
}

// The shaders run one after another on a software device, so only the counter
// shows a missing barrier.
TEST(Replay, HasTheBarriersThatItsStepsWouldHave) {
  const Device gpu = OpenValidated();
  Tensor<float> state = Ramp(8, gpu);
  const Tensor<float> other = Ramp(16, gpu);
  const Expr x = Placeholder(8, DType::kF32, gpu);
  const Plan plan = Must(
      Compile({x}, {Max(x), Min(other)}, {.updates = {{state, state * 2}}}));
  Tensor<> first = Must(Empty({}, DType::kF32, gpu)),
           second = Must(Empty({}, DType::kF32, gpu));
  const auto barriers_with = [&](const TensorView<>& input) {
    EXPECT_THAT(gpu.Wait(), IsOk());
    const int64_t before = CountersOf(gpu).barriers;
    EXPECT_THAT(plan.Run({input}, {first, second}), IsOk());
    return CountersOf(gpu).barriers - before;
  };
  const Tensor<float> apart = Ramp(8, gpu);
  for (int run = 0; run < 3; ++run) {
    EXPECT_EQ(barriers_with(apart), 0);
    EXPECT_EQ(barriers_with(state), 1) << "it is read, and then written";
  }
  EXPECT_EQ(CountersOf(gpu).replays, 4);
}

TEST(Replay, AnErrorStaysWithWhatDependsOnIt) {
  const Device gpu = OpenValidated();
  const Tensor<float> table = Ramp(5, gpu);
  Tensor<> total = Must(Eval(Zeros(1, DType::kF32, gpu)));
  const Expr i = Placeholder(1, DType::kI32, gpu),
             j = Placeholder(1, DType::kI32, gpu);
  const Plan plan = Must(
      Compile({i, j}, {Sum(Take(table, i, 0)), Max(Take(table, j, 0)), Max(i)},
              {.updates = {{total, total + Take(table, j, 0)}}}));
  const auto index = [&](int32_t value) {
    return Must(AsArray<int32_t>({value}, 1, gpu));
  };
  const auto is_refused = [](const char* text) {
    return StatusIs(absl::StatusCode::kOutOfRange, HasSubstr(text));
  };
  std::vector<std::vector<Tensor<>>> runs;
  for (const auto& [first, second] :
       {std::pair(1, 2), {1, 2}, {7, 3}, {4, 0}}) {
    runs.push_back(Must(plan.Run({index(first), index(second)})));
  }
  EXPECT_THAT(runs[2][0].Item<float>(), is_refused("index 7"));
  EXPECT_EQ(Must(runs[2][1].Item<float>()), 3);
  EXPECT_EQ(Must(runs[1][0].Item<float>()), 1);
  EXPECT_EQ(Must(runs[3][0].Item<float>()), 4);
  EXPECT_THAT(total, TensorEq<float>({7}));

  const std::vector<Tensor<>> both = Must(plan.Run({index(8), index(9)}));
  const std::vector<Tensor<>> after = Must(plan.Run({index(2), index(2)}));
  EXPECT_THAT(both[0].Item<float>(), is_refused("index 8"));
  EXPECT_THAT(both[1].Item<float>(), is_refused("index 9"));
  EXPECT_EQ(Must(both[2].Item<int32_t>()), 8);
  EXPECT_EQ(Must(after[1].Item<float>()), 2);
  EXPECT_THAT(total.ToVector<float>(), is_refused("index 9"));
  EXPECT_EQ(CountersOf(gpu).replays, 5);
  EXPECT_THAT(gpu.Wait(), IsOk());
}

TEST(Replay, AnErrorPassesThroughAPlanThatChecksNothing) {
  const Device gpu = OpenValidated();
  const Expr x = Placeholder(2, DType::kF32, gpu),
             y = Placeholder(2, DType::kF32, gpu);
  const Plan plan = Must(Compile({x, y}, {Sum(x) * 2, Max(y)}));
  const Tensor<float> good = Ramp(2, gpu);
  const Tensor<> bad =
      Must(Eval(Take(good, Must(AsArray<int32_t>({0, 2}, 2, gpu)), 0)));
  for (int run = 0; run < 3; ++run) {
    const std::vector<Tensor<>> results = Must(plan.Run({bad, good}));
    EXPECT_THAT(results[0].Item<float>(),
                StatusIs(absl::StatusCode::kOutOfRange));
    EXPECT_EQ(Must(results[1].Item<float>()), 1);
  }
  EXPECT_EQ(CountersOf(gpu).replays, 2);
}

TEST(Replay, LongWorkIsCutForTheWatchdog) {
  const Device gpu = OpenValidated();
  const Expr x = Placeholder(1 << 21, DType::kI32, gpu);
  const Plan plan = Must(Compile({x}, {Chain(x, 3)}));
  const Tensor<> input = Random(1 << 21, DType::kI32, 1),
                 there = Must(input.To(gpu));
  Must(plan.Run({there}));
  ASSERT_THAT(gpu.Wait(), IsOk());
  const Counters before = CountersOf(gpu);
  EXPECT_THAT(Must(plan.Run({there}))[0].To(CpuDevice()),
              TensorEq(Chain(input, 3)));
  EXPECT_EQ(CountersOf(gpu).replays, 1);
  if (absl::StrContains(gpu.info().description, "software")) {
    EXPECT_GT(CountersOf(gpu).submits - before.submits, 1);
  }
}

TEST(Replay, SpilledParametersAreKept) {
  const Device gpu = OpenValidated({.minimum_limits = true});
  const Shape shape = {2, 3, 2, 3, 2, 3, 3, 2, 3, 2, 3, 2};
  const Expr x = Placeholder(shape, DType::kF32, gpu);
  const Plan plan = Must(Compile({x}, {x * 3 - Transpose(x)}));
  for (int run = 0; run < 3; ++run) {
    const Tensor<> input = Random(shape, DType::kF32, run);
    EXPECT_THAT(Must(plan.Run({Must(input.To(gpu))}))[0].To(CpuDevice()),
                TensorEq(input * 3 - Transpose(input)));
  }
  EXPECT_EQ(CountersOf(gpu).replays, 2);
}

TEST(Replay, AnIdlePlanHoldsNoTemporariesAndMayGoWhileItRuns) {
  const Device gpu = OpenValidated();
  const Tensor<> input = Random(1 << 16, DType::kI32, 1),
                 there = Must(input.To(gpu));
  Tensor<> output = Must(Empty(1 << 16, DType::kI32, gpu));
  const int64_t idle = CountersOf(gpu).bytes_in_use;
  {
    const Expr x = Placeholder(1 << 16, DType::kI32, gpu);
    const Plan plan = Must(Compile({x}, {Chain(x, 5)}));
    for (int run = 0; run < 3; ++run) {
      // The temporaries then lie elsewhere.
      ASSERT_THAT(ReleaseCachedMemory(gpu), IsOk());
      const Tensor<> squatter = Must(Empty(run << 16, DType::kI32, gpu));
      ASSERT_THAT(Assign(output, 0), IsOk());
      ASSERT_THAT(plan.Run({there}, {output}), IsOk());
    }
    EXPECT_LE(CountersOf(gpu).bytes_in_use - idle, 1024);
  }
  EXPECT_THAT(output.To(CpuDevice()), TensorEq(Chain(input, 5)));
  EXPECT_EQ(CountersOf(gpu).bytes_in_use, idle);
}

TEST(Replay, AProfileStillSeesEachKernel) {
  const Device gpu = OpenValidated();
  const Expr x = Placeholder(4, DType::kF32, gpu);
  const Plan plan = Must(Compile({x}, {x + 1}));
  const auto run = [&] { return plan.Run({Ramp(4, gpu)}).status(); };
  for (int i = 0; i < 3; ++i) ASSERT_THAT(run(), IsOk());
  EXPECT_EQ(Must(Profile(gpu, run)).size(), 1);
}

TEST(Replay, FaultsGiveAStatus) {
  constexpr int64_t kSize = 1 << 22;
  FakeDriver driver;
  const Device gpu = Must(driver.Open());
  const Expr x = Placeholder(kSize, DType::kI32, gpu);
  const Plan plan = Must(Compile({x}, {Max(Take(x, x, 0))}));
  const Tensor<> input = Must(Eval(Ones(kSize, DType::kI32, gpu)));
  Tensor<> output = Must(Empty({}, DType::kI32, gpu));
  for (int run = 0; run < 2; ++run)
    ASSERT_THAT(plan.Run({input}, {output}), IsOk());
  std::vector<Tensor<>> hoard;
  driver.memory_limit = driver.bytes_allocated;
  for (absl::StatusOr<Tensor<>> more;
       (more = Empty(kSize, DType::kI32, gpu)).ok();)
    hoard.push_back(*std::move(more));
  EXPECT_THAT(plan.Run({input}, {output}),
              StatusIs(absl::StatusCode::kResourceExhausted));
  driver.memory_limit = INT64_MAX;
  ASSERT_THAT(Assign(output, 0), IsOk());
  ASSERT_THAT(plan.Run({input}, {output}), IsOk());
  EXPECT_EQ(Must(output.Item<int32_t>()), 1);
  driver.submit = VK_ERROR_DEVICE_LOST;
  plan.Run({input}, {output}).IgnoreError();
  EXPECT_THAT(gpu.Wait(), StatusIs(absl::StatusCode::kUnavailable));
  EXPECT_THAT(plan.Run({input}, {output}),
              StatusIs(absl::StatusCode::kUnavailable));
}

}  // namespace
}  // namespace strida::vulkan
