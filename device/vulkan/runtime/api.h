#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_API_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_API_H_

// The Vulkan functions that the backend calls, found at run time.

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {

// clang-format off
#define STRIDA_VULKAN_INSTANCE_FUNCTIONS(X)                                   \
  X(CreateDevice) X(DestroyInstance) X(EnumerateDeviceExtensionProperties)    \
  X(EnumeratePhysicalDevices) X(GetDeviceProcAddr)                            \
  X(GetPhysicalDeviceFeatures2) X(GetPhysicalDeviceMemoryProperties)          \
  X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2)              \
  X(GetPhysicalDeviceQueueFamilyProperties)

#define STRIDA_VULKAN_EXTENSION_FUNCTIONS(X)                                  \
  X(CreateDebugUtilsMessengerEXT) X(DestroyDebugUtilsMessengerEXT)            \
  X(GetPhysicalDeviceCooperativeMatrixPropertiesKHR)

#define STRIDA_VULKAN_DEVICE_FUNCTIONS(X)                                     \
  X(AllocateCommandBuffers) X(BeginCommandBuffer) X(CmdBindPipeline)          \
  X(CmdCopyBuffer) X(CmdDispatch) X(CmdPipelineBarrier) X(CmdPushConstants)   \
  X(CmdResetQueryPool) X(CmdWriteTimestamp) X(CreateCommandPool)              \
  X(CreateComputePipelines) X(CreatePipelineCache) X(CreatePipelineLayout)    \
  X(CreateQueryPool) X(CreateSemaphore) X(CreateShaderModule)                 \
  X(DestroyCommandPool) X(DestroyDevice) X(DestroyPipeline)                   \
  X(DestroyPipelineCache) X(DestroyPipelineLayout) X(DestroyQueryPool)        \
  X(DestroySemaphore) X(DestroyShaderModule) X(EndCommandBuffer)              \
  X(GetBufferDeviceAddress) X(GetBufferMemoryRequirements) X(GetDeviceQueue)  \
  X(GetPipelineCacheData) X(GetQueryPoolResults) X(GetSemaphoreCounterValue)  \
  X(QueueSubmit) X(QueueWaitIdle) X(ResetCommandPool) X(WaitSemaphores)       \
  X(CmdFillBuffer)
// clang-format on

#define STRIDA_VULKAN_DECLARE(name) PFN_vk##name name = nullptr;

struct InstanceApi {
  absl::Status Load(PFN_vkGetInstanceProcAddr loader, VkInstance instance);

  PFN_vkGetInstanceProcAddr GetInstanceProcAddr = nullptr;
  STRIDA_VULKAN_INSTANCE_FUNCTIONS(STRIDA_VULKAN_DECLARE)
  STRIDA_VULKAN_EXTENSION_FUNCTIONS(STRIDA_VULKAN_DECLARE)  // May stay null.
};

struct DeviceApi {
  absl::Status Load(const InstanceApi& api, VkDevice device);

  STRIDA_VULKAN_DEVICE_FUNCTIONS(STRIDA_VULKAN_DECLARE)
};

#undef STRIDA_VULKAN_DECLARE

inline constexpr const char* kLoaderNames[] = {
#if defined(_WIN32)
    "vulkan-1.dll",
#elif defined(__APPLE__)
    "libvulkan.1.dylib",
    // Where the Vulkan SDK and Homebrew put it. macOS searches neither.
    "/usr/local/lib/libvulkan.1.dylib",
    "/opt/homebrew/lib/libvulkan.1.dylib",
    "libvulkan.dylib",
#else
    "libvulkan.so.1",
    "libvulkan.so",  // Its only name on Android.
#endif
};

// The entry point of the first of the libraries that has one.
absl::StatusOr<PFN_vkGetInstanceProcAddr> SystemLoader(
    absl::Span<const char* const> names = kLoaderNames);

// OK unless `result` is an error: ResourceExhausted for lack of memory,
// Unavailable for a lost device. `action` completes "cannot ...".
absl::Status Check(VkResult result, std::string_view action);

// All that a function which takes a count and an array has to give, or nothing
// if it fails. Each item starts as `blank`.
template <typename T, typename Function>
std::vector<T> Enumerate(const Function& function, const T& blank = {}) {
  uint32_t count = 0;
  function(&count, nullptr);
  std::vector<T> items(count, blank);
  if (count != 0) function(&count, items.data());
  items.resize(count);
  return items;
}

bool HasExtension(absl::Span<const VkExtensionProperties> extensions,
                  std::string_view name);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_API_H_
