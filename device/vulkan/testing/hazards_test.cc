#include "strida/device/vulkan/runtime/hazards.h"

#include <cstdint>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "strida/device/vulkan/runtime/allocator.h"

namespace strida::vulkan::internal {
namespace {

// The validation layer cannot see what shaders reach through device addresses.
TEST(Hazards, AgreeWithAWordByWordModel) {
  constexpr int kWords = 200;
  std::mt19937 random(1);
  Block block;
  block.address = 4096;
  Hazards hazards;
  std::vector<bool> read(kWords), written(kWords);
  int barriers = 0;
  for (int command = 0; command < 5000; ++command) {
    const int64_t begin = random() % (4 * kWords - 40);
    const Touch touch = {&block, begin,
                         begin + 1 + static_cast<int64_t>(random() % 40),
                         random() % 8 == 0};
    bool conflicts = false;
    for (int64_t byte = touch.begin; byte < touch.end; ++byte) {
      conflicts |= written[byte / 4] || (touch.writes && read[byte / 4]);
    }
    ASSERT_EQ(hazards.Add({touch}), conflicts) << command;
    if (conflicts) read = written = std::vector<bool>(kWords);
    for (int64_t byte = touch.begin; byte < touch.end; ++byte) {
      (touch.writes ? written : read)[byte / 4] = true;
    }
    barriers += conflicts;
  }
  EXPECT_GT(barriers, 100);
}

}  // namespace

}  // namespace strida::vulkan::internal
