#include "strida/tensor/core/os/fork.h"

#include <chrono>
#include <cstdint>
#include <latch>
#include <mutex>
#include <thread>

#include "gtest/gtest.h"
#include "strida/tensor/core/os/fork_testing.h"

namespace strida::os {
namespace {

void Linger() { std::this_thread::sleep_for(std::chrono::milliseconds(50)); }

TEST(Fork, IsCountedInTheChildAlone) {
  const uint64_t count = ForkCount();
  EXPECT_TRUE(HoldsInAChild([&] {
    return HoldsInAChild([&] { return ForkCount() == count + 2; }) &&
           ForkCount() == count + 1;
  }));
  EXPECT_EQ(ForkCount(), count);
}

TEST(Fork, WaitsForALockWhoseHolderWaitsForAnother) {
  std::mutex outer;
  std::mutex inner;
  bool is_done = false;
  std::latch is_held(1);
  const std::jthread holder([&] {
    const ForkSafeLock lock(outer);
    is_held.count_down();
    Linger();
    std::jthread([&] {
      const ForkSafeLock nested(inner);
      Linger();
      is_done = true;
    }).join();
  });
  is_held.wait();
  EXPECT_TRUE(HoldsInAChild(
      [&] { return is_done && outer.try_lock() && inner.try_lock(); }));
}

TEST(Fork, DoesNotWaitForItsOwnThread) {
  const ForkDelay delay;
  EXPECT_TRUE(HoldsInAChild([] { return HoldsInAChild([] { return true; }); }));
}

}  // namespace
}  // namespace strida::os
