#ifndef STRIDA_DEVICE_CPU_RUNTIME_MEMORY_H_
#define STRIDA_DEVICE_CPU_RUNTIME_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/backend/buffer.h"

namespace strida::internal::cpu {

inline constexpr int64_t kCacheLine = 64;

absl::Status OutOfMemory(int64_t size);

// A device's allocator. It keeps freed blocks for reuse, because fresh pages
// cost more to fault in than most kernels take to fill them. Thread-safe.
class Memory {
 public:
  struct Block {
    std::byte* data = nullptr;  // Aligned to kCacheLine.
    int64_t size = 0;
    bool is_scratch = false;
  };

  explicit Memory(int64_t cache_limit);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  // At least `size` bytes, or no data if there is not enough.
  Block Take(int64_t size);
  // The same for memory that is soon given back. It takes any block of scratch
  // that is large enough, or else replaces one, so that runs of many sizes
  // leave only what the largest needed.
  Block TakeScratch(int64_t size);
  void Give(Block block);
  void FreeCached();

  absl::StatusOr<std::shared_ptr<backend::Buffer>> NewBuffer(
      int64_t size, bool is_scratch = false);

 private:
  Block RemoveLocked(std::vector<Block>::iterator cached);
  void EvictOldestLocked();

  const int64_t cache_limit_;
  std::mutex mutex_;
  std::vector<Block> cached_;  // Oldest first.
  int64_t cached_bytes_ = 0;
};

// Working memory for one scope, from a stack that each thread keeps, or from
// `memory` if it does not fit there.
class Scratch {
 public:
  Scratch(int64_t size, Memory& memory);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  // Aligned to kCacheLine. Null if there is not enough.
  std::byte* data() const { return block_.data; }

 private:
  Memory::Block block_;
  Memory* lender_ = nullptr;
};

// Divides scratch memory into parts, ahead of time.
class ScratchLayout {
 public:
  // The offset of a new part.
  int64_t Add(int64_t bytes) {
    const int64_t offset = size_;
    size_ += (bytes + kCacheLine - 1) / kCacheLine * kCacheLine;
    return offset;
  }
  int64_t size() const { return size_; }

 private:
  int64_t size_ = 0;
};

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_RUNTIME_MEMORY_H_
