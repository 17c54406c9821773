#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <memory>
#include <random>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "gtest/gtest.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/device/cpu/runtime/page_heap.h"
#include "strida/device/cpu/runtime/worker_pool.h"
#include "strida/tensor/core/sanitizer.h"

namespace strida::internal::cpu {
namespace {

TEST(WorkerPool, RunsEachTaskOnceForConcurrentAndNestedCallers) {
  const auto pool = NewWorkerPool(4);
  const auto call = [&] {
    for (int count = 0; count < 200; ++count) {
      std::vector<int> runs(count);
      pool->ParallelFor(count, [&](int i) {
        pool->ParallelFor(2, [&](int j) {
          if (j == 1) ++runs[i];
        });
      });
      ASSERT_EQ(runs, std::vector<int>(count, 1));
    }
  };
  const std::jthread other(call);
  call();
}

TEST(WorkerPool, SleepsWhenIdleAndWakesForWork) {
  const auto pool = NewWorkerPool(3);
  for (int round = 0; round < 2; ++round) {
    // These end only once every thread holds one.
    std::atomic<int> arrived = 0;
    pool->ParallelFor(3, [&](int /*task*/) {
      for (++arrived; arrived < 3;) std::this_thread::yield();
    });
    const std::clock_t start = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    EXPECT_LT(std::clock() - start, CLOCKS_PER_SEC / 50);
  }
}

// Fresh pages are zero, so a mark that is still there shows a reused block.
TEST(Memory, ReusesFreedBlocksUpToItsLimit) {
  constexpr int64_t kSize = 4 << 20;
  Memory memory(2 * kSize);
  std::vector<Memory::Block> blocks(3);
  uint8_t mark = 0;
  for (Memory::Block& block : blocks) {
    block = memory.Take(kSize);
    *block.data = std::byte{++mark};
  }
  for (const Memory::Block block : blocks) memory.Give(block);
  for (Memory::Block& block : blocks) block = memory.Take(kSize - 1000);
  EXPECT_EQ(*blocks[0].data, std::byte{3});
  EXPECT_EQ(*blocks[1].data, std::byte{2});
  EXPECT_EQ(*blocks[2].data, std::byte{0});
  for (const Memory::Block block : blocks) memory.Give(block);
}

TEST(Memory, KeepsOneBlockForScratchOfAnySize) {
  Memory memory(int64_t{1} << 30);
  for (const int64_t megabytes : {3, 4, 8, 5}) {
    memory.Give(memory.TakeScratch(megabytes << 20));
  }
  const Memory::Block kept = memory.TakeScratch(1000);
  const Memory::Block other = memory.TakeScratch(1000);
  EXPECT_EQ(kept.size, 8 << 20);
  EXPECT_EQ(other.size, 1024);
  memory.Give(kept);
  memory.FreeCached();
  const Memory::Block fresh = memory.TakeScratch(1000);
  EXPECT_EQ(fresh.size, 1024);
  memory.Give(fresh);
  memory.Give(other);
}

TEST(Memory, PadsOnlySizesThatVary) {
  constexpr int64_t kSize = (1 << 20) + 64;
  Memory memory(int64_t{1} << 30);
  std::set<int64_t> sizes;
  for (int64_t size = kSize; size < kSize + 100'000; size += 1000) {
    const Memory::Block block = memory.Take(size);
    sizes.insert(block.size);
    memory.Give(block);
  }
  EXPECT_EQ(sizes, (std::set<int64_t>{kSize, 9 << 17}));
}

TEST(PageHeap, MergesGapsAndGivesBackEmptyChunks) {
  constexpr size_t kSize = 64 << 10;
  PageHeap heap;
  std::byte* blocks[4];
  for (std::byte*& block : blocks) block = heap.Allocate(kSize);
  EXPECT_EQ(blocks[3], blocks[0] + 3 * kSize);
  *blocks[0] = std::byte{1};
  for (const int i : {0, 2, 1}) heap.Free(blocks[i], kSize);
  EXPECT_EQ(heap.Allocate(3 * kSize), blocks[0]);
  heap.Free(blocks[0], 3 * kSize);
  heap.Free(blocks[3], kSize);
  std::byte* fresh = heap.Allocate(kSize);
  EXPECT_EQ(*fresh, std::byte{0});
  heap.Free(fresh, kSize);
}

#ifdef __linux__  // Where a page that was given back reads as zeros.
TEST(PageHeap, GivesBackThePagesThatNoBlockIsIn) {
  constexpr size_t kSize = 3 << 19;  // Three quarters of a page.
  PageHeap heap;
  std::byte* blocks[4];
  for (std::byte*& block : blocks) {
    block = heap.Allocate(kSize);
    std::fill_n(block, kSize, std::byte{1});
  }
  heap.Free(blocks[1], kSize);
  heap.Free(blocks[2], kSize);
  EXPECT_EQ(std::count(blocks[0], blocks[3] + kSize, std::byte{0}), 2 << 20);
  EXPECT_EQ(blocks[0][2 << 20], std::byte{0});
  heap.Free(blocks[0], kSize);
  heap.Free(blocks[3], kSize);
}
#endif

TEST(PageHeap, KeepsBlocksApartOverManyChunks) {
  PageHeap heap;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<std::pair<std::byte*, size_t>> blocks(100);
  for (int i = 0; i < 5000; ++i) {
    auto& [block, size] = blocks[random() % blocks.size()];
    if (block != nullptr) heap.Free(block, size);
    size = (1 + random() % 8) << 19;
    block = heap.Allocate(size);
    ASSERT_NE(block, nullptr);
    std::ranges::sort(blocks);
    for (size_t j = 1; j < blocks.size(); ++j) {
      ASSERT_LE(blocks[j - 1].first + blocks[j - 1].second, blocks[j].first);
    }
  }
  for (const auto& [block, size] : blocks) heap.Free(block, size);
}

#ifdef __linux__
TEST(Scratch, UnmapsTheStackOfAThreadThatEnds) {
  Memory memory(0);
  std::byte* pages = nullptr;
  const auto is_mapped = [&] { return msync(pages, 1, MS_ASYNC) == 0; };
  std::thread([&] {
    pages = Scratch(100, memory).data();
    EXPECT_TRUE(is_mapped());
  }).join();
  EXPECT_FALSE(is_mapped());
}
#endif

TEST(Scratch, NestsAndOutgrowsTheThreadsStack) {
  Memory memory(0);
  const Scratch outer(100, memory);
  const Scratch large(8 << 20, memory);
  const Scratch inner(100, memory);
  const int lines = UnderAddressSanitizer() ? 3 : 2;
  EXPECT_EQ(inner.data(), outer.data() + lines * kCacheLine);
  ASSERT_NE(large.data(), nullptr);
  large.data()[(8 << 20) - 1] = std::byte{1};
}

}  // namespace
}  // namespace strida::internal::cpu
