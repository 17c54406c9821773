#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_ALLOCATOR_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_ALLOCATOR_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/device/vulkan/runtime/context.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {

enum class MemoryKind : uint8_t { kTensor, kUpload, kReadback };

// A range of a VkBuffer.
struct Block {
  VkBuffer buffer = VK_NULL_HANDLE;
  int64_t offset = 0;
  int64_t size = 0;
  uint64_t address = 0;
  std::byte* mapped = nullptr;  // Coherent, if the host may reach it.
  bool is_host_cached = false;  // If not, reading `mapped` is very slow.
  // Whether the user's own work may touch it. Only the queue orders that.
  std::atomic<bool> is_exported = false;
  MemoryKind kind = MemoryKind::kTensor;
  void* allocation = nullptr;
  // The ticket of the last batch that touches it: see Stream.
  std::atomic<uint64_t> last_use = 0;
};

// Cuts blocks out of the driver's allocations, with Vulkan Memory Allocator.
// Thread-safe.
class Allocator {
 public:
  explicit Allocator(const Context& context) : context_(context) {}
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  ~Allocator();

  absl::Status Initialize();

  // Its address is a multiple of 16. Every block must be given to Destroy.
  absl::StatusOr<std::unique_ptr<Block>> Create(MemoryKind kind, int64_t size);
  void Destroy(std::unique_ptr<Block> block);

 private:
  const Context& context_;
  void* vma_ = nullptr;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_ALLOCATOR_H_
