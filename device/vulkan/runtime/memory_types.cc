#include "strida/device/vulkan/runtime/memory_types.h"

#include <algorithm>
#include <cstdint>

#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {

MemoryTypes MemoryTypes::Choose(const VkPhysicalDeviceMemoryProperties& memory,
                                bool shares_host_memory) {
  const auto having = [&](VkMemoryPropertyFlags flags) {
    uint32_t types = 0;
    for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
      if ((memory.memoryTypes[i].propertyFlags & flags) == flags) {
        types |= 1U << i;
      }
    }
    return types;
  };
  const auto heap_size = [&](uint32_t type) {
    return static_cast<int64_t>(
        memory.memoryHeaps[memory.memoryTypes[type].heapIndex].size);
  };
  const uint32_t local = having(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  const uint32_t mappable = having(VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                   VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
  MemoryTypes types = {.tensors = shares_host_memory ? mappable : local,
                       .staging = mappable,
                       .is_unified = shares_host_memory};
  for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
    if (types.tensors >> i & 1) {
      types.heap_bytes = std::max(types.heap_bytes, heap_size(i));
    }
  }
  if (shares_host_memory) return types;
  for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
    if (heap_size(i) < types.heap_bytes / 2) types.tensors &= ~(1U << i);
  }
  if ((mappable & ~local) != 0) types.staging &= ~local;
  return types;
}

}  // namespace strida::vulkan::internal
