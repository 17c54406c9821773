// How a device chooses its shaders, with a driver that makes some wrong or
// slow.

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/options.h"
#include "strida/device/vulkan/runtime/probes.h"
#include "strida/device/vulkan/testing/fake_driver.h"
#include "strida/device/vulkan/testing/support.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/os/threads.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"
#include "strida/tensor/tensor.h"
#include "strida/tensor/testing/matchers.h"

namespace strida::vulkan {
namespace {

using ::testing::Contains;
using ::testing::FieldsAre;
using Shader = FakeDriver::Shader;

// Checks a product of small whole numbers, and gives the shader that ran last.
Shader Multiply(FakeDriver& driver, const Device& gpu, DType dtype,
                int64_t side = 64) {
  const Tensor<> x = Must(Eval(
      AsType(RandomIntegers(-2, 3, {side, side}, DType::kI32, CpuDevice(), 1),
             dtype)));
  const Tensor<> there = Must(x.To(gpu));
  EXPECT_THAT(Must(Eval(MatMul(there, there))).To(CpuDevice()),
              TensorEq(MatMul(x, x)));
  return driver.last_dispatched;
}

bool HasMatrices(const Device& gpu) {
  return absl::c_any_of(Must(Describe(gpu)), [](const Property& line) {
    return line.name == "matrix units" &&
           absl::StrContains(line.value, "f16 by f16");
  });
}

TEST(Trust, ASoundPathIsTestedOnceAndUnseen) {
  FakeDriver driver;
  const Options options = {.cache_directory = ScratchDirectory("sound")};
  for (const bool is_first : {true, false}) {
    const Device gpu = Must(driver.Open(options));
    if (!HasMatrices(gpu)) GTEST_SKIP() << "the device has no matrix units";
    const int64_t recorded = driver.dispatches_recorded,
                  counted = CountersOf(gpu).dispatches;
    EXPECT_TRUE(Multiply(driver, gpu, DType::kF16).has_matrices);
    EXPECT_EQ(driver.dispatches_recorded - recorded > 1, is_first);
    EXPECT_EQ(CountersOf(gpu).dispatches - counted, 1);
    EXPECT_EQ(CountersOf(gpu).paths_dropped, 0);
    EXPECT_THAT(Must(Describe(gpu)),
                Contains(FieldsAre("f16 matrix units", "used")));
  }
}

TEST(Trust, APathThatDisagreesIsDropped) {
  FakeDriver driver;
  driver.runs_of = [](const Shader& shader) {
    return shader.has_matrices ? 0 : 1;
  };
  const Options options = {.cache_directory = ScratchDirectory("wrong")};
  for (int opening = 0; opening < 2; ++opening) {
    const Device gpu = Must(driver.Open(options));
    if (!HasMatrices(gpu)) GTEST_SKIP() << "the device has no matrix units";
    EXPECT_FALSE(Multiply(driver, gpu, DType::kF16).has_matrices);
    EXPECT_FALSE(Multiply(driver, gpu, DType::kF16, 40).has_matrices);
    EXPECT_EQ(CountersOf(gpu).paths_dropped, 1);
    EXPECT_THAT(
        Must(Describe(gpu)),
        Contains(FieldsAre("f16 matrix units", "dropped: wrong values")));
  }
}

TEST(Trust, APathIsDroppedIfItIsTheSlower) {
  for (const bool is_slow : {true, false}) {
    FakeDriver driver;
    driver.runs_of = [&](const Shader& shader) {
      return shader.has_matrices == is_slow ? 16 : 1;
    };
    const Device gpu =
        Must(driver.Open({.cache_directory = "",
                          .tune = true,
                          .tuning_budget = absl::ZeroDuration()}));
    if (!HasMatrices(gpu)) GTEST_SKIP() << "the device has no matrix units";
    EXPECT_EQ(Multiply(driver, gpu, DType::kF16).has_matrices, !is_slow);
    EXPECT_EQ(CountersOf(gpu).paths_dropped, is_slow);
  }
}

// A path that no probe takes could never be trusted.
TEST(Trust, EveryPathHasAProbeThatTakesIt) {
  using enum DType;
  internal::Capabilities card = {.storage8 = true,
                                 .storage16 = true,
                                 .subgroups = true,
                                 .matrix_units = {{kF16, kF16, 16, 16, 16},
                                                  {kBF16, kBF16, 16, 16, 16},
                                                  {kI8, kI8, 16, 16, 32}},
                                 .matrix_subgroup_size = 32,
                                 .integer_dots = true,
                                 .group_size = 256,
                                 .shared_bytes = 48 << 10,
                                 .busy_threads = 1 << 17};
  for (size_t number = 0; number < card.dropped.size(); ++number) {
    const auto path = static_cast<internal::FastPath>(number);
    card.dropped.set().reset(number);
    for (const int64_t scale : {1, 2, 4}) {
      EXPECT_TRUE(
          absl::c_any_of(internal::ProbesFor(path, scale),
                         [&](const internal::Probe& probe) {
                           return internal::Supports(probe.kernel, card) &&
                                  Must(internal::MakeRecipe(probe.kernel, card))
                                      .fast_paths.test(number);
                         }))
          << internal::NameOf(path) << " at " << scale;
    }
  }
}

class Tuning : public testing::Test {
 protected:
  Shader Run(Options options) {
    options.tune = options.tune.value_or(true);
    const Device gpu = Must(driver_.Open(options));
    const Shader shader = Multiply(driver_, gpu, DType::kF32, 128);
    counters_ = CountersOf(gpu);
    return shader;
  }

  FakeDriver driver_;
  Counters counters_;
  const size_t guess_ = Run({.tune = false}).hash;
};

TEST_F(Tuning, AGuessThatTheOthersContradictIsDropped) {
  driver_.runs_of = [&](const Shader& shader) {
    return shader.hash == guess_ ? 0 : 1;
  };
  EXPECT_NE(Run({.cache_directory = ""}).hash, guess_);
  EXPECT_EQ(counters_.paths_dropped, 1);
}

TEST_F(Tuning, TheFastestWinsAndIsKept) {
  driver_.runs_of = [&](const Shader& shader) {
    return shader.hash == guess_ ? 30 : 1;
  };
  const std::string cache = ScratchDirectory("tuned");
  const size_t winner = Run({.cache_directory = cache}).hash;
  EXPECT_NE(winner, guess_);
  EXPECT_EQ(counters_.kernels_tuned, 1);
  EXPECT_EQ(counters_.paths_dropped, 0) << "every candidate gave the same bits";

  for (const Options& warm : {Options{.cache_directory = cache},
                              Options{.cache_directory = "",
                                      .shipped_cache_directory = cache,
                                      .tuning_budget = absl::ZeroDuration()}}) {
    EXPECT_EQ(Run(warm).hash, winner);
    EXPECT_EQ(counters_.kernels_tuned, 0);
    EXPECT_EQ(counters_.shader_compiles, 0);
  }
  EXPECT_EQ(Run({.cache_directory = cache, .tune = false}).hash, guess_);
}

TEST_F(Tuning, ACandidateThatDisagreesIsDropped) {
  const Device gpu = Must(driver_.Open({.cache_directory = "", .tune = true}));
  driver_.runs_of = [&](const Shader& shader) {
    return shader.hash == guess_ ? 1 : 0;
  };
  EXPECT_EQ(Multiply(driver_, gpu, DType::kF32, 128).hash, guess_);
  EXPECT_GT(CountersOf(gpu).paths_dropped, 0);
}

TEST_F(Tuning, ItEndsWithItsBudgetAndKeepsNoMemory) {
  const Device gpu =
      Must(driver_.Open({.cache_directory = "",
                         .tune = true,
                         .tuning_budget = absl::Nanoseconds(1)}));
  const Counters before = CountersOf(gpu);
  const Expr x = Placeholder({128, 128}, DType::kF32, gpu);
  Must(Compile({x}, {MatMul(x, x), Relu(MatMul(x, Transpose(x)))}));
  EXPECT_EQ(CountersOf(gpu).kernels_tuned, 1);
  EXPECT_EQ(CountersOf(gpu).bytes_in_use, before.bytes_in_use);
  EXPECT_LE(CountersOf(gpu).bytes_cached, before.bytes_cached);
}

TEST(Compiling, APlansShadersAreSharedAmongThreads) {
  if (os::AvailableProcessors() < 2) GTEST_SKIP() << "there is one processor";
  FakeDriver driver;
  const Device gpu = Must(driver.Open({.cache_directory = ""}));
  const Expr x = Placeholder(64, DType::kF32, gpu);
  const int64_t before = CountersOf(gpu).shader_compiles;
  const Plan plan =
      Must(Compile({x}, {Sum(x), Max(x), Min(x), Prod(x), Sum(x * x),
                         Max(Abs(x)), Min(-x), Sum(Exp(x))}));
  EXPECT_GT(driver.compiling_threads.size(), 1);
  EXPECT_EQ(CountersOf(gpu).shader_compiles - before, plan.kernels().size());
}

}  // namespace
}  // namespace strida::vulkan
