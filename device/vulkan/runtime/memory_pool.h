#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_MEMORY_POOL_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_MEMORY_POOL_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/runtime/allocator.h"
#include "strida/device/vulkan/runtime/context.h"

namespace strida::vulkan::internal {

// Keeps freed blocks for reuse. One may be handed out while queued work still
// uses it, since all work goes through one queue that orders conflicting
// commands; only the host has to mind Block::last_use. Thread-safe.
class MemoryPool {
 public:
  explicit MemoryPool(const Context& context);
  ~MemoryPool();

  absl::Status Initialize() { return allocator_.Initialize(); }

  // A block of at least `size` bytes, and whole quads. Give it to Release.
  absl::StatusOr<std::unique_ptr<Block>> Acquire(MemoryKind kind, int64_t size);
  // Makes no Vulkan call.
  void Release(std::unique_ptr<Block> block);

  // The same for a block that is not worth keeping, if its last use is
  // `completed`.
  void Discard(std::unique_ptr<Block> block, uint64_t completed);
  // Destroys the kept blocks whose last use is `completed`.
  void Empty(uint64_t completed);
  // The same, if and as far as they take too much memory.
  void Trim(uint64_t completed);

  void AddCounters(Counters& counters) const;

 private:
  using SizeClass = std::pair<MemoryKind, int64_t>;

  void ShrinkTo(int64_t bytes, uint64_t completed);

  const Context& context_;
  Allocator allocator_;
  const int64_t max_cached_;

  mutable std::mutex mutex_;
  absl::flat_hash_map<SizeClass, std::vector<std::unique_ptr<Block>>> cached_;
  int64_t bytes_cached_ = 0;
  int64_t bytes_in_use_ = 0;
  int64_t blocks_created_ = 0;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_MEMORY_POOL_H_
