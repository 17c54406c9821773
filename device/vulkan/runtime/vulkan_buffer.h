#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_VULKAN_BUFFER_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_VULKAN_BUFFER_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "strida/device/vulkan/runtime/allocator.h"
#include "strida/device/vulkan/runtime/damage.h"
#include "strida/device/vulkan/runtime/exit.h"
#include "strida/device/vulkan/runtime/memory_pool.h"
#include "strida/device/vulkan/runtime/stream.h"
#include "strida/tensor/backend/buffer.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {

class VulkanBuffer : public backend::Buffer {
 public:
  static const VulkanBuffer& Of(const backend::Buffer& buffer) {
    return static_cast<const VulkanBuffer&>(buffer);
  }

  Block& block() const { return *block_; }

 protected:
  VulkanBuffer(int64_t size, std::unique_ptr<Block> block)
      : Buffer(size, nullptr, block->address), block_(std::move(block)) {}

  std::unique_ptr<Block> block_;

 private:
  friend class ErrorTracker;

  // Set while it holds, or may come to hold, the results of failed work. Only
  // the flag may be read without the tracker's lock.
  mutable std::shared_ptr<Damage> damage_;
  mutable std::atomic<bool> is_suspect_ = false;
};

inline Block& BlockOf(const backend::Binding& binding) {
  return VulkanBuffer::Of(*binding.buffer).block();
}

// The backend's own memory.
class PooledBuffer final : public VulkanBuffer {
 public:
  PooledBuffer(MemoryPool& pool, int64_t size, std::unique_ptr<Block> block)
      : VulkanBuffer(size, std::move(block)), pool_(pool) {}
  ~PooledBuffer() override { pool_.Release(std::move(block_)); }

 private:
  MemoryPool& pool_;
};

// A range of the user's VkBuffer.
class BorrowedBuffer final : public VulkanBuffer {
 public:
  BorrowedBuffer(Stream& stream, VkBuffer buffer, int64_t offset, int64_t size,
                 uint64_t address, absl::AnyInvocable<void() &&> release)
      : VulkanBuffer(size, BlockAt(address)),
        stream_(stream),
        release_(std::move(release)) {
    block_->buffer = buffer;
    block_->offset = offset;
    block_->size = size;
  }
  ~BorrowedBuffer() override {
    if (IsExiting() || stream_.context().is_inherited()) return;
    stream_.Wait(block_->last_use).IgnoreError();
    if (release_) std::move(release_)();
  }

 private:
  static std::unique_ptr<Block> BlockAt(uint64_t address) {
    auto block = std::make_unique<Block>();
    block->address = address;
    return block;
  }

  Stream& stream_;
  absl::AnyInvocable<void() &&> release_;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_VULKAN_BUFFER_H_
