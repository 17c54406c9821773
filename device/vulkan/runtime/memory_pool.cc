#include "strida/device/vulkan/runtime/memory_pool.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <iterator>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/runtime/allocator.h"
#include "strida/device/vulkan/runtime/context.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {
namespace {

// Eight sizes to each doubling, so that at most an eighth is wasted.
int64_t RoundUp(int64_t size) {
  const auto step = static_cast<int64_t>(
      std::max<uint64_t>(std::bit_floor<uint64_t>(size) / 8, 256));
  return (std::max<int64_t>(size, 1) + step - 1) / step * step;
}

}  // namespace

MemoryPool::MemoryPool(const Context& context)
    : context_(context),
      allocator_(context),
      // The host has other uses for unified memory.
      max_cached_(context.memory_types.heap_bytes /
                  (context.memory_types.is_unified ? 16 : 4)) {}

MemoryPool::~MemoryPool() { Empty(UINT64_MAX); }

absl::StatusOr<std::unique_ptr<Block>> MemoryPool::Acquire(MemoryKind kind,
                                                           int64_t size) {
  if (size > context_.max_allocation) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "cannot allocate ", size, " bytes: the device's ",
        context_.allocation_limit, " allows ", context_.max_allocation));
  }
  size = std::min(RoundUp(size), context_.max_allocation);
  std::unique_ptr<Block> block;
  std::unique_lock lock(mutex_);
  if (const auto found = cached_.find({kind, size});
      found != cached_.end() && !found->second.empty()) {
    block = std::move(found->second.back());
    found->second.pop_back();
    bytes_cached_ -= size;
  } else {
    lock.unlock();
    STRIDA_ASSIGN_OR_RETURN(block, allocator_.Create(kind, size));
    lock.lock();
    ++blocks_created_;
  }
  bytes_in_use_ += size;
  return block;
}

void MemoryPool::Release(std::unique_ptr<Block> block) {
  if (context_.is_inherited()) return;
  const std::lock_guard lock(mutex_);
  bytes_in_use_ -= block->size;
  bytes_cached_ += block->size;
  auto& blocks = cached_[{block->kind, block->size}];
  blocks.push_back(std::move(block));
}

void MemoryPool::Discard(std::unique_ptr<Block> block, uint64_t completed) {
  if (block->last_use > completed) {
    Release(std::move(block));
    return;
  }
  const std::lock_guard lock(mutex_);
  bytes_in_use_ -= block->size;
  allocator_.Destroy(std::move(block));
}

void MemoryPool::Empty(uint64_t completed) {
  const std::lock_guard lock(mutex_);
  ShrinkTo(0, completed);
}

void MemoryPool::Trim(uint64_t completed) {
  const std::lock_guard lock(mutex_);
  if (bytes_cached_ > max_cached_) ShrinkTo(max_cached_ * 3 / 4, completed);
}

void MemoryPool::ShrinkTo(int64_t bytes, uint64_t completed) {
  std::vector<std::unique_ptr<Block>> all;
  for (auto& [size_class, blocks] : cached_) {
    absl::c_move(blocks, std::back_inserter(all));
  }
  cached_.clear();
  absl::c_sort(all, [](const auto& a, const auto& b) {
    return a->last_use < b->last_use;
  });
  for (std::unique_ptr<Block>& block : all) {
    if (bytes_cached_ > bytes && block->last_use <= completed) {
      bytes_cached_ -= block->size;
      allocator_.Destroy(std::move(block));
    } else {
      auto& blocks = cached_[{block->kind, block->size}];
      blocks.push_back(std::move(block));
    }
  }
}

void MemoryPool::AddCounters(Counters& counters) const {
  const std::lock_guard lock(mutex_);
  counters.buffers_created = blocks_created_;
  counters.bytes_in_use = bytes_in_use_;
  counters.bytes_cached = bytes_cached_;
}

}  // namespace strida::vulkan::internal
