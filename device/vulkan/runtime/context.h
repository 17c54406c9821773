#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_CONTEXT_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_CONTEXT_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>

#include "absl/status/statusor.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/options.h"
#include "strida/device/vulkan/runtime/api.h"
#include "strida/device/vulkan/runtime/hardware.h"
#include "strida/device/vulkan/runtime/instance.h"
#include "strida/device/vulkan/runtime/memory_types.h"
#include "strida/tensor/core/os/fork.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {

// A VkDevice with one queue, and what is known of it. The device is destroyed
// with this unless it was borrowed.
struct Context {
  struct Queue {
    VkQueue handle = VK_NULL_HANDLE;
    uint32_t family = 0;
    std::mutex* mutex = nullptr;  // Set if others use it too.
  };

  static absl::StatusOr<std::unique_ptr<Context>> Create(
      PFN_vkGetInstanceProcAddr loader, const Options& options);
  static absl::StatusOr<std::unique_ptr<Context>> Borrow(
      std::unique_ptr<Instance> instance, VkPhysicalDevice physical_device,
      VkDevice device, const Queue& queue, const Features& enabled,
      const Options& options);

  Context() = default;
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  uint64_t AddressOf(VkBuffer buffer) const;
  // Whether this is a forked child of the process that made it. The driver's
  // threads are then gone, as are any that held our locks, so nothing of it may
  // be used, waited for or destroyed.
  bool is_inherited() const { return fork_count != os::ForkCount(); }

  std::unique_ptr<Instance> instance;
  Hardware hardware;
  VkDevice device = VK_NULL_HANDLE;
  bool is_borrowed = false;
  uint64_t fork_count = os::ForkCount();
  DeviceApi vk;
  Queue queue;

  Capabilities capabilities;
  MemoryTypes memory_types;
  int64_t max_allocation = 0;         // In bytes, and whole quads.
  std::string_view allocation_limit;  // Vulkan's name for what sets that.
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_CONTEXT_H_
