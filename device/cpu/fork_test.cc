// What the child of a fork() can do with what its parent made.

#include <atomic>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <thread>
#include <vector>

#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/cpu/runtime/worker_pool.h"
#include "strida/tensor/core/os/fork_testing.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"

namespace strida {
namespace {

using os::HoldsInAChild;

constexpr int64_t kShared = 1 << 18;  // So many elements take several threads.

bool Counts(const Device& device, int64_t size) {
  const Tensor<> ones = Eval(Ones(size, DType::kF32, device)).value();
  return Eval<float>(Sum(ones))->Item().value() == static_cast<float>(size);
}

TEST(ForkedChild, DropsADeviceWhetherOrNotItUsedIt) {
  std::optional<Device> device = OpenCpuDevice({.num_threads = 4}).value();
  ASSERT_TRUE(Counts(*device, kShared));
  for (const bool uses : {false, true}) {
    EXPECT_TRUE(HoldsInAChild([&] {
      const bool is_right = !uses || Counts(*device, kShared);
      device.reset();
      return is_right;
    }));
  }
  EXPECT_TRUE(Counts(*device, kShared));
}

TEST(ForkedChild, RunsAPlanOnTheSharedDeviceAndForksAgain) {
  const Tensor<> ones =
      Eval(Ones({256, 256}, DType::kF32, CpuDevice())).value();
  const Expr x = Placeholder(ones.shape(), ones.dtype(), CpuDevice());
  const Plan plan = Compile({x}, {Min(MatMul(x, ones))}).value();
  const auto runs = [&] {
    return plan.Run({ones}).value()[0].ToVector<float>().value()[0] == 256;
  };
  ASSERT_TRUE(runs());
  EXPECT_TRUE(HoldsInAChild([&] { return runs() && HoldsInAChild(runs); }));
}

TEST(ForkedChild, GetsItsThreadsBack) {
  const auto pool = internal::cpu::NewWorkerPool(3);
  const auto all_meet = [&] {
    std::atomic<int> arrived = 0;
    pool->ParallelFor(3, [&](int /*task*/) {
      for (++arrived; arrived < 3;) std::this_thread::yield();
    });
    return arrived == 3;
  };
  ASSERT_TRUE(all_meet());
  EXPECT_TRUE(HoldsInAChild(all_meet));
}

TEST(ForkedChild, UsesADeviceThatOtherThreadsWereUsing) {
  // With so small a cache, its lock is often held over a call to the system.
  const Device device =
      OpenCpuDevice({.num_threads = 3, .buffer_cache_bytes = 3 << 20}).value();
  std::vector<std::jthread> users;
  for (const int64_t size : {int64_t{100}, 2 * kShared, 5 * kShared / 2}) {
    users.emplace_back([&device, size](const std::stop_token& stop) {
      while (!stop.stop_requested()) ASSERT_TRUE(Counts(device, size));
    });
  }
  for (int i = 0; i < 100; ++i) {
    ASSERT_TRUE(HoldsInAChild([&] { return Counts(device, kShared); })) << i;
  }
}

}  // namespace
}  // namespace strida
