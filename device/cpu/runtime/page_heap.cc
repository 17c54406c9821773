#include "strida/device/cpu/runtime/page_heap.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>

#include "strida/tensor/core/os/fork.h"
#include "strida/tensor/core/os/pages.h"

namespace strida::internal::cpu {
namespace {

std::byte* PageOf(std::byte* byte) {
  return byte - reinterpret_cast<uintptr_t>(byte) % os::kHugePageSize;
}

}  // namespace

// The smallest gap that fits keeps the untouched end of a chunk untouched.
std::byte* PageHeap::Allocate(size_t size) {
  const os::ForkSafeLock lock(mutex_);
  std::byte* block = nullptr;
  size_t room = kChunkSize;
  if (const auto fit = gaps_by_size_.lower_bound({size, nullptr});
      fit != gaps_by_size_.end()) {
    block = fit->second;
    room = RemoveGap(gaps_.find(block));
  } else {
    block = os::AllocatePages(kChunkSize);
    if (block == nullptr) return nullptr;
    chunks_.insert(block);
  }
  if (room > size) AddGap(block + size, room - size);
  return block;
}

// Gaps merge, but not from one chunk into the next.
void PageHeap::Free(std::byte* block, size_t size) {
  const os::ForkSafeLock lock(mutex_);
  std::byte* const first_page = PageOf(block);
  std::byte* const pages_end = PageOf(block + size + os::kHugePageSize - 1);
  if (const auto after = gaps_.find(block + size);
      after != gaps_.end() && !chunks_.contains(after->first)) {
    size += RemoveGap(after);
  }
  if (const auto next = gaps_.lower_bound(block);
      next != gaps_.begin() && !chunks_.contains(block)) {
    if (const auto before = std::prev(next);
        before->first + before->second == block) {
      block = before->first;
      size += RemoveGap(before);
    }
  }
  if (size == kChunkSize) {
    chunks_.erase(block);
    os::FreePages(block, kChunkSize);
    return;
  }
  AddGap(block, size);
  // Or else one small block would keep a whole chunk in memory.
  std::byte* const from =
      std::max(first_page, PageOf(block + os::kHugePageSize - 1));
  std::byte* const to = std::min(pages_end, PageOf(block + size));
  if (from < to) os::DiscardPages(from, to - from);
}

void PageHeap::AddGap(std::byte* start, size_t size) {
  gaps_.emplace(start, size);
  gaps_by_size_.emplace(size, start);
}

size_t PageHeap::RemoveGap(Gaps::iterator gap) {
  const auto [start, size] = *gap;
  gaps_.erase(gap);
  gaps_by_size_.erase({size, start});
  return size;
}

}  // namespace strida::internal::cpu
