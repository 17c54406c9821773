// Faults of drivers and devices, and the bugs that other backends have shipped
// because of them.

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/vulkan/runtime/api.h"
#include "strida/device/vulkan/runtime/memory_types.h"
#include "strida/device/vulkan/testing/fake_driver.h"
#include "strida/device/vulkan/testing/support.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan {
namespace {

using ::absl::StatusCode;
using ::absl_testing::IsOk;
using ::absl_testing::StatusIs;
using ::testing::AllOf;
using ::testing::HasSubstr;

TEST(Faults, RunningOutOfMemoryLeavesTheDeviceUsable) {
  FakeDriver driver;
  const Device gpu = Must(driver.Open());
  const Tensor<float> x = Ramp(3, gpu);
  driver.memory_limit = driver.bytes_allocated + (300 << 20);
  {
    const Tensor<> first = Must(Empty(200 << 20, DType::kU8, gpu));
    EXPECT_THAT(Empty(200 << 20, DType::kU8, gpu),
                StatusIs(StatusCode::kResourceExhausted,
                         HasSubstr("out of device memory")));
    EXPECT_THAT(x + 1, TensorEq<float>({1, 2, 3}));
  }
  // Only if the cached block of another size is given up does this fit.
  EXPECT_THAT(Empty(250 << 20, DType::kU8, gpu), IsOk());
}

TEST(Faults, ALostDeviceFailsEverythingAndCanBeReopened) {
  for (const auto call : {&FakeDriver::submit, &FakeDriver::wait}) {
    FakeDriver driver;
    const Device lost = Must(driver.Open());
    const Tensor<> y = Must(Eval(Ramp(4, lost) + 1));
    driver.*call = VK_ERROR_DEVICE_LOST;
    const auto is_lost = StatusIs(
        StatusCode::kUnavailable,
        HasSubstr("the device was lost (the last kernel was map_quads)"));
    EXPECT_THAT(y.ToVector<float>(), is_lost);
    driver.*call = VK_SUCCESS;
    EXPECT_TRUE(IsLost(lost));
    EXPECT_THAT(lost.Wait(), is_lost);
    EXPECT_THAT(Eval(y + 1), is_lost);

    const Device fresh = Must(driver.Open());
    EXPECT_THAT(Ramp(2, fresh) + 1, TensorEq<float>({1, 2}));
  }
}

TEST(Faults, WhatIsMissingIsNamed) {
  FakeDriver driver;
  driver.api_version = VK_API_VERSION_1_1;
  EXPECT_THAT(driver.Open(), StatusIs(StatusCode::kFailedPrecondition,
                                      HasSubstr("lacks Vulkan 1.2")));
  driver.api_version = 0;
  driver.memory_limit = 0;
  EXPECT_THAT(driver.Open(), StatusIs(StatusCode::kResourceExhausted));
  driver.create_instance = VK_ERROR_INCOMPATIBLE_DRIVER;
  EXPECT_THAT(driver.Open(), StatusIs(StatusCode::kFailedPrecondition,
                                      HasSubstr("no Vulkan driver")));
}

TEST(Faults, EachNameOfTheLoaderIsTried) {
  std::vector<const char*> names = {"strida-absent-1", "strida-absent-2"};
  EXPECT_THAT(internal::SystemLoader(names),
              StatusIs(StatusCode::kFailedPrecondition,
                       AllOf(HasSubstr("no Vulkan loader"), HasSubstr(names[0]),
                             HasSubstr(names[1]))));
  for (const char* name : internal::kLoaderNames) names.push_back(name);
  EXPECT_EQ(Must(internal::SystemLoader(names)),
            Must(internal::SystemLoader()));
}

TEST(Faults, PortabilityDriversAreFound) {
  FakeDriver driver;
  driver.is_portability_driver = true;
  EXPECT_THAT(Ramp(2, Must(driver.Open())) + 1, TensorEq<float>({1, 2}));
}

// A device that was reset for a submission that outlasted its watchdog.
TEST(KnownBugs, LongKernelsAreSubmittedInParts) {
  const Device gpu = OpenValidated({.minimum_limits = true});
  const Tensor<float> x = Ramp(4'000'000, gpu);
  const Counters before = CountersOf(gpu);
  const Tensor<> y = Must(Eval(Pow(Pow(Pow(x, 1.0), x / x), x / x)));
  EXPECT_EQ(Must(y.At<float>({-1})), 3'999'999);
  EXPECT_GE(CountersOf(gpu).dispatches - before.dispatches, 2);
  EXPECT_GE(CountersOf(gpu).submits - before.submits, 2);
}

// "Out of memory" with memory free, for one buffer past the allocation limit.
TEST(KnownBugs, TheAllocationLimitIsNamed) {
  EXPECT_THAT(
      Empty((1 << 30) + 1, DType::kU8, OpenValidated({.minimum_limits = true})),
      StatusIs(StatusCode::kResourceExhausted,
               HasSubstr("maxMemoryAllocationSize allows 1073741824")));
}

// Undefined behaviour from a buffer that the memory could hold.
TEST(KnownBugs, TheBufferLimitIsKept) {
  FakeDriver driver;
  driver.max_buffer_size = (100 << 20) + 7;
  const Device gpu = Must(driver.Open());
  EXPECT_THAT(Empty(100 << 20, DType::kU8, gpu), IsOk());
  EXPECT_EQ(driver.largest_buffer, 100 << 20) << "it is not rounded up";
  EXPECT_THAT(Empty((100 << 20) + 1, DType::kU8, gpu),
              StatusIs(StatusCode::kResourceExhausted,
                       HasSubstr("maxBufferSize allows 104857600")));
}

// An abort when a fill needed more than 65535 groups.
TEST(KnownBugs, DispatchesKeepToTheGroupLimit) {
  FakeDriver driver;
  const Device gpu = Must(driver.Open({.minimum_limits = true}));
  constexpr int64_t kCount = 65536 * 128 + 5;
  const Tensor<> x = Must(Eval(Arange(kCount, DType::kI32, gpu)));
  EXPECT_EQ(driver.most_groups, 65535);
  EXPECT_THAT(x.Slice({Range(65535 * 128 - 1, {}, 133)}),
              TensorEq<int32_t>({65535 * 128 - 1, kCount - 1}));
}

// A third of the speed, from tensors in a card's small host-visible heap.
TEST(KnownBugs, SmallHeapsAreNotPreferred) {
  constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  constexpr VkMemoryPropertyFlags kHost = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                          VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  const VkPhysicalDeviceMemoryProperties memory = {
      .memoryTypeCount = 3,
      .memoryTypes = {{kLocal | kHost, 0}, {kLocal, 1}, {kHost, 2}},
      .memoryHeapCount = 3,
      .memoryHeaps = {{256 << 20}, {8ULL << 30}, {16ULL << 30}}};
  const auto card = internal::MemoryTypes::Choose(memory, false);
  EXPECT_EQ(card.tensors, 0b010);
  EXPECT_EQ(card.staging, 0b100);
  EXPECT_EQ(internal::MemoryTypes::Choose(memory, true).tensors, 0b101);
}

// NaN from a driver's tanh inside GELU, and from pow with a negative base.
TEST(KnownBugs, TanhAndPowHoldAtTheExtremes) {
  const Device gpu = OpenValidated();
  const Expr x = AsArray<float>({-1e4, -100, -14, 100}, 4, gpu);
  EXPECT_THAT(Gelu(x, GeluApproximation::kTanh),
              TensorNear<float>({0, 0, 0, 100}, 4, {.absolute = 1e-30}));
  EXPECT_THAT(Pow(x, AsArray<float>({2, 3, 1, 0.5}, 4, gpu)),
              TensorEq<float>({1e8, -1e6, -14, 10}));
}

// Nonsense from sums that overflowed f16 on the way.
TEST(KnownBugs, HalfProductsSumInF32) {
  const Device gpu = OpenValidated();
  const Expr signs = Where(Arange(64, DType::kI32, gpu) < 33, 1, -1);
  const auto a = Eval(Full({32, 64}, 200, DType::kF16, gpu));
  const auto b =
      Eval(Full({32, 64}, 100, DType::kF16, gpu) * AsType(signs, DType::kF16));
  EXPECT_THAT(MatMul(a, Transpose(b)),
              TensorEq(Full({32, 32}, 40000, DType::kF16, gpu)));
}

// Gibberish from operations that are advertised but wrong.
TEST(KnownBugs, FaultyShufflesAndConversionsAreFoundAndAvoided) {
  for (const bool shuffles_wrongly : {false, true}) {
    for (const bool converts_wrongly : {false, true}) {
      FakeDriver driver;
      driver.shuffles_wrongly = shuffles_wrongly;
      driver.converts_f16_wrongly = converts_wrongly;
      const Device gpu = Must(driver.Open());
      driver.shaders_with_shuffles = driver.f16_conversions = 0;
      const Expr halves = Eval(AsType(Ramp(2000, gpu), DType::kF16));
      EXPECT_THAT(Sum(AsType(halves, DType::kF32), 0, /*keepdims=*/true),
                  TensorEq<float>({1000 * 1999}));
      EXPECT_EQ(driver.shaders_with_shuffles == 0, shuffles_wrongly);
      EXPECT_EQ(driver.f16_conversions == 0, converts_wrongly);
    }
  }
}

// An abort when a driver's compiler failed.
TEST(KnownBugs, ARejectedPipelineFallsBackOrIsAnError) {
  FakeDriver driver;
  const Device gpu = Must(driver.Open());
  const Tensor<float> x = Ramp(4, gpu);
  driver.pipelines_to_reject = 1;
  EXPECT_THAT(x + 1, TensorEq<float>({1, 2, 3, 4}));
  driver.pipelines_to_reject = 2;
  EXPECT_THAT(Eval(x * 2), StatusIs(StatusCode::kInternal,
                                    HasSubstr("cannot create the pipeline")));
  EXPECT_THAT(x * 2, TensorEq<float>({0, 2, 4, 6}));
}

// Memory taken by compiling every pipeline up front.
TEST(KnownBugs, OpeningCompilesOnlyTheSelfTest) {
  EXPECT_EQ(CountersOf(OpenValidated()).pipelines, 1);
}

// Silently wrong results from fusion over views that alias the output.
TEST(KnownBugs, FusionOverAliasedViewsEqualsSeparateSteps) {
  const Device gpu = OpenValidated();
  Tensor<float> x = Ramp({40, 40}, gpu);
  const Expr flipped = x.Slice({Range({}, {}, -1)});
  const Expr first_row = x.Slice({0});
  const Tensor<> sum = Must(Eval(x + Transpose(x)));
  const Tensor<> expected = Must(Eval(Must(Eval(sum * first_row)) - flipped));
  ASSERT_THAT(Assign(x.Mut(), (x + Transpose(x)) * first_row - flipped),
              IsOk());
  EXPECT_THAT(x, TensorEq(expected));
}

}  // namespace

}  // namespace strida::vulkan
