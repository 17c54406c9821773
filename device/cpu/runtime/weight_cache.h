#ifndef STRIDA_DEVICE_CPU_RUNTIME_WEIGHT_CACHE_H_
#define STRIDA_DEVICE_CPU_RUNTIME_WEIGHT_CACHE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "strida/device/cpu/runtime/memory.h"

namespace strida::internal::cpu {

// The rearranged copies of constants that kernels hold, so that the plans of
// one model share them. A copy lives as long as a kernel holds it, and the
// cache must outlive them all. Thread-safe.
class WeightCache {
 public:
  // A constant's Buffer::Version, where it lies, and how.
  using Key = std::array<int64_t, 9>;
  using Copy = std::shared_ptr<const std::byte>;

  WeightCache(Memory& memory, int64_t limit) : memory_(memory), room_(limit) {}

  // The last copy that was added for `key`, or null.
  Copy Find(const Key& key);
  // A new copy, which `fill` writes. Null if `fill` returns false, or if there
  // is not enough memory or room within the limit.
  Copy Add(const Key& key, int64_t size,
           absl::FunctionRef<bool(std::byte*)> fill);

 private:
  void Release(const Key& key, int64_t size, Memory::Block block);

  Memory& memory_;
  std::mutex mutex_;
  int64_t room_;
  std::map<Key, std::weak_ptr<const std::byte>> copies_;
};

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_RUNTIME_WEIGHT_CACHE_H_
