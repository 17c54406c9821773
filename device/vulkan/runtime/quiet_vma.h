#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_QUIET_VMA_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_QUIET_VMA_H_

// Vulkan Memory Allocator without its warnings. Bazel 9 no longer makes a
// dependency's headers system headers.
#pragma GCC system_header

#include "vk_mem_alloc.h"  // IWYU pragma: export

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_QUIET_VMA_H_
