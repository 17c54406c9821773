#include "strida/device/cpu/runtime/weight_cache.h"

#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/tensor/core/os/fork.h"

namespace strida::internal::cpu {

WeightCache::Copy WeightCache::Find(const Key& key) {
  const os::ForkSafeLock lock(mutex_);
  const auto it = copies_.find(key);
  return it == copies_.end() ? nullptr : it->second.lock();
}

WeightCache::Copy WeightCache::Add(const Key& key, int64_t size,
                                   absl::FunctionRef<bool(std::byte*)> fill) {
  {
    const os::ForkSafeLock lock(mutex_);
    if (size > room_) return nullptr;
    room_ -= size;
  }
  const Memory::Block block = memory_.Take(size);
  Copy copy(block.data, [this, key, size, block](std::byte*) {
    Release(key, size, block);
  });
  if (block.data == nullptr || !fill(block.data)) return nullptr;
  const os::ForkSafeLock lock(mutex_);
  copies_[key] = copy;
  return copy;
}

void WeightCache::Release(const Key& key, int64_t size, Memory::Block block) {
  if (block.data != nullptr) memory_.Give(block);
  const os::ForkSafeLock lock(mutex_);
  room_ += size;
  const auto it = copies_.find(key);
  if (it != copies_.end() && it->second.expired()) copies_.erase(it);
}

}  // namespace strida::internal::cpu
