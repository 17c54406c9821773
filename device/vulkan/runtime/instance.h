#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_INSTANCE_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_INSTANCE_H_

#include <functional>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "strida/device/vulkan/runtime/api.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {

// A VkInstance, which is destroyed with this unless it was borrowed.
class Instance {
 public:
  using Listener = std::function<void(std::string_view)>;

  // With a `listener`, turns on validation.
  static absl::StatusOr<std::unique_ptr<Instance>> Create(
      PFN_vkGetInstanceProcAddr loader, Listener listener);
  static absl::StatusOr<std::unique_ptr<Instance>> Borrow(
      PFN_vkGetInstanceProcAddr loader, VkInstance handle);

  Instance() = default;
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance();

  VkInstance handle = VK_NULL_HANDLE;
  InstanceApi vk;

 private:
  bool is_owned_ = false;
  Listener listener_;
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_INSTANCE_H_
