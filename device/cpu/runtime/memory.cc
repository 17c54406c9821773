#include "strida/device/cpu/runtime/memory.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/device/cpu/runtime/page_heap.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/core/free_list.h"
#include "strida/tensor/core/os/fork.h"
#include "strida/tensor/core/os/pages.h"
#include "strida/tensor/core/sanitizer.h"

// AddressSanitizer is told which bytes of the pooled memory nobody may touch.
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) (void)0
#define ASAN_UNPOISON_MEMORY_REGION(address, size) (void)0
#endif

namespace strida::internal::cpu {
namespace {

constexpr size_t kMaxCachedBlocks = 256;
constexpr std::align_val_t kAlignment{kCacheLine};

int64_t RoundUp(int64_t size, int64_t step) {
  return (size + step - 1) / step * step;
}

// There are eight classes of sizes in each power of two, which share blocks.
int64_t ClassWidth(int64_t size) {
  return std::max<int64_t>(
      kCacheLine,
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size)) / 8));
}

// AddressSanitizer would miss an overrun from one such block into the next.
bool SharesPages(size_t size) {
  return size >= (16 << 10) && size < 2 * os::kHugePageSize &&
         !UnderAddressSanitizer();
}

PageHeap& SharedPages() {
  const os::ForkDelay delay;
  static absl::NoDestructor<PageHeap> heap;
  return *heap;
}

// Bytes to leave after memory that is not the C++ heap's, for AddressSanitizer
// to see an overrun.
int64_t Gap() { return UnderAddressSanitizer() ? kCacheLine : 0; }

std::byte* SystemAllocate(size_t size) {
  if (SharesPages(size)) return SharedPages().Allocate(size);
  if (size >= os::kHugePageSize) {
    std::byte* const pages = os::AllocatePages(size + Gap());
    if (pages != nullptr) ASAN_POISON_MEMORY_REGION(pages + size, Gap());
    return pages;
  }
  return static_cast<std::byte*>(operator new(size, kAlignment, std::nothrow));
}

void SystemFree(Memory::Block block) {
  const auto size = static_cast<size_t>(block.size);
  ASAN_UNPOISON_MEMORY_REGION(block.data, size);
  if (SharesPages(size)) {
    SharedPages().Free(block.data, size);
  } else if (size >= os::kHugePageSize) {
    ASAN_UNPOISON_MEMORY_REGION(block.data + size, Gap());
    os::FreePages(block.data, size + Gap());
  } else {
    operator delete(block.data, kAlignment);
  }
}

// Shares one allocation with its reference count.
class SmallBuffer final : public backend::Buffer {
 public:
  static constexpr int64_t kCapacity = 256;
  explicit SmallBuffer(int64_t size) : Buffer(size, bytes_) {
    ASAN_POISON_MEMORY_REGION(bytes_ + size, kCapacity - size);
  }
  ~SmallBuffer() override { ASAN_UNPOISON_MEMORY_REGION(bytes_, kCapacity); }

 private:
  alignas(16) std::byte bytes_[kCapacity];
};

class BlockBuffer final : public backend::Buffer {
 public:
  BlockBuffer(int64_t size, Memory::Block block, Memory& memory)
      : Buffer(size, block.data), block_(block), memory_(memory) {
    ASAN_POISON_MEMORY_REGION(block.data + size, block.size - size);
  }
  ~BlockBuffer() override { memory_.Give(block_); }

 private:
  Memory::Block block_;
  Memory& memory_;
};

// One huge page, so that packed panels do not collide in the L2 cache.
struct ThreadStack {
  static constexpr int64_t kSize = os::kHugePageSize;
  std::byte* pages;
  int64_t used;
  int64_t gap;
  bool opened;
};
constinit thread_local ThreadStack stack = {};

// Frees the stack when its thread ends. Later scratch is then borrowed.
struct StackCloser {
  ~StackCloser() {
    if (stack.pages != nullptr) {
      ASAN_UNPOISON_MEMORY_REGION(stack.pages, ThreadStack::kSize);
      os::FreePages(stack.pages, ThreadStack::kSize);
    }
    stack.pages = nullptr;
  }
};

void OpenStack() {
  thread_local const StackCloser closer;
  stack = {os::AllocatePages(ThreadStack::kSize), 0, Gap(), true};
  if (stack.pages == nullptr) return;
  ASAN_POISON_MEMORY_REGION(stack.pages, ThreadStack::kSize);
}

}  // namespace

absl::Status OutOfMemory(int64_t size) {
  return absl::ResourceExhaustedError(
      absl::StrCat("cpu: out of memory for ", size, " bytes"));
}

Memory::Memory(int64_t cache_limit) : cache_limit_(cache_limit) {
  cached_.reserve(kMaxCachedBlocks);
}

Memory::~Memory() {
  for (const Block block : cached_) SystemFree(block);
}

Memory::Block Memory::Take(int64_t size) {
  if (size < 0 || size > PTRDIFF_MAX / 2) return {};
  size = RoundUp(std::max<int64_t>(size, 1), kCacheLine);
  const int64_t width = ClassWidth(size);
  const int64_t largest = RoundUp(size, width);
  {
    // Padding takes memory too, so only sizes that are seen to vary get it.
    bool varies = false;
    const os::ForkSafeLock lock(mutex_);
    for (auto it = cached_.rbegin(); it != cached_.rend(); ++it) {
      if (it->size > largest || it->size <= largest - width) continue;
      if (it->size >= size) {
        const Block block = RemoveLocked(std::next(it).base());
        return {block.data, block.size};
      }
      varies = true;
    }
    if (varies) size = largest;
  }
  std::byte* data = SystemAllocate(size);
  if (data == nullptr) {
    FreeCached();
    data = SystemAllocate(size);
  }
  return {data, size};
}

Memory::Block Memory::TakeScratch(int64_t size) {
  {
    const os::ForkSafeLock lock(mutex_);
    // The smallest that fits, or else the largest; of equals, the newest.
    const auto rank = [&](const Block& block) {
      return std::pair(block.size < size, std::abs(block.size - size));
    };
    auto best = cached_.end();
    for (auto it = cached_.begin(); it != cached_.end(); ++it) {
      if (it->is_scratch &&
          (best == cached_.end() || rank(*it) <= rank(*best))) {
        best = it;
      }
    }
    if (best != cached_.end()) {
      const Block block = RemoveLocked(best);
      if (block.size >= size) return block;
      SystemFree(block);
    }
  }
  Block block = Take(size);
  block.is_scratch = true;
  return block;
}

void Memory::Give(Block block) {
  if (block.size > cache_limit_) {
    SystemFree(block);
    return;
  }
  ASAN_POISON_MEMORY_REGION(block.data, block.size);
  const os::ForkSafeLock lock(mutex_);
  while (cached_.size() == kMaxCachedBlocks ||
         cached_bytes_ > cache_limit_ - block.size) {
    EvictOldestLocked();
  }
  cached_.push_back(block);
  cached_bytes_ += block.size;
}

void Memory::FreeCached() {
  const os::ForkSafeLock lock(mutex_);
  while (!cached_.empty()) EvictOldestLocked();
}

Memory::Block Memory::RemoveLocked(std::vector<Block>::iterator cached) {
  const Block block = *cached;
  cached_.erase(cached);
  cached_bytes_ -= block.size;
  ASAN_UNPOISON_MEMORY_REGION(block.data, block.size);
  return block;
}

void Memory::EvictOldestLocked() { SystemFree(RemoveLocked(cached_.begin())); }

absl::StatusOr<std::shared_ptr<backend::Buffer>> Memory::NewBuffer(
    int64_t size, bool is_scratch) {
  if (size >= 0 && size <= SmallBuffer::kCapacity) {
    return std::allocate_shared<SmallBuffer>(FreeListAllocator<SmallBuffer>(),
                                             size);
  }
  const Block block = is_scratch ? TakeScratch(size) : Take(size);
  if (block.data == nullptr) return OutOfMemory(size);
  return std::allocate_shared<BlockBuffer>(FreeListAllocator<BlockBuffer>(),
                                           size, block, *this);
}

Scratch::Scratch(int64_t size, Memory& memory) {
  if (!stack.opened) OpenStack();
  if (stack.pages != nullptr &&
      size <= ThreadStack::kSize - stack.used - stack.gap) {
    block_ = {stack.pages + stack.used, RoundUp(size, kCacheLine) + stack.gap};
    stack.used += block_.size;
  } else {
    block_ = memory.TakeScratch(size);
    lender_ = &memory;
    if (block_.data == nullptr) return;
    ASAN_POISON_MEMORY_REGION(block_.data, block_.size);
  }
  ASAN_UNPOISON_MEMORY_REGION(block_.data, size);
}

Scratch::~Scratch() {
  if (lender_ == nullptr) {
    stack.used -= block_.size;
    ASAN_POISON_MEMORY_REGION(block_.data, block_.size);
  } else if (block_.data != nullptr) {
    lender_->Give(block_);
  }
}

}  // namespace strida::internal::cpu
