// What the threads share: the work of one transform, and the cache of plans.

#include <atomic>
#include <cstdint>
#include <memory>
#include <thread>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/core/os/fork_testing.h"
#include "strida/tensor/fft/fft.h"
#include "strida/tensor/fft/host/plan.h"
#include "strida/tensor/fft/tests/checks.h"
#include "strida/tensor/fft/tests/reference.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::fft {
namespace {

TEST(ThreadsTest, ChangeNoBit) {
  const Device one = Must(OpenCpuDevice({.num_threads = 1}));
  const Device three = Must(OpenCpuDevice({.num_threads = 3}));
  for (const Shape& shape : std::vector<Shape>{
           {1 << 15}, {5, 1 << 16}, {10'007}, {300, 100}, {40, 263}}) {
    const auto run = [&](const Device& device) {
      const Expr x = Noise(shape, DType::kF32, device);
      return Must(Must(Eval(Hfft(Rfft(x)))).To(CpuDevice()));
    };
    EXPECT_THAT(run(three), TensorBitsEq(run(one))) << shape;
  }
}

TEST(PlanCacheTest, ServesManyThreadsAtOnce) {
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([] {
      for (int64_t n = 128; n < 140; ++n) {
        ExpectRight(kFunctions[0], n, 1, false, DType::kF32, CpuDevice());
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

auto PlanOf(int64_t length) {
  return Must(internal::Plan<float>::For({length, false, {}, 0}));
}

TEST(PlanCacheTest, WorksInAForkedChild) {
  const auto plan = PlanOf(8);
  std::atomic<bool> is_done = false;
  std::thread busy([&] {
    while (!is_done) PlanOf(8);
  });
  for (int i = 0; i < 10; ++i) {
    EXPECT_TRUE(os::HoldsInAChild([&] { return PlanOf(8) == plan; }));
  }
  is_done = true;
  busy.join();
}

TEST(PlanCacheTest, ForgetsTheOldestPlans) {
  const std::weak_ptr<const void> old = PlanOf(6), used = PlanOf(10);
  EXPECT_FALSE(old.expired());
  // Each counts as over 2 KiB. With no rows, the columns only tell them apart.
  for (int64_t i = 1; i <= 1 << 16; ++i) {
    Must(internal::Plan<float>::For({1, false, {.columns = i}, 0}));
    if (i % 1024 == 0) PlanOf(10);
  }
  EXPECT_TRUE(old.expired());
  EXPECT_FALSE(used.expired());
}

}  // namespace
}  // namespace strida::fft
