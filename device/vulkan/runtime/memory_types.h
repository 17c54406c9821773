#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_MEMORY_TYPES_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_MEMORY_TYPES_H_

#include <cstdint>

#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {

// Which of a device's memory types serve what, as bit masks.
struct MemoryTypes {
  // Decides by the heaps' sizes as well as the flags: a discrete card's small
  // window for the host is no place for tensors, and an integrated GPU is not
  // confined to its small reserved heap.
  static MemoryTypes Choose(const VkPhysicalDeviceMemoryProperties& memory,
                            bool shares_host_memory);

  uint32_t tensors = 0;
  uint32_t staging = 0;
  bool is_unified = false;  // Whether the host may map the tensors' memory.
  int64_t heap_bytes = 0;   // Of the tensors' largest heap.
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_MEMORY_TYPES_H_
