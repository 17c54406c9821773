#include "strida/tools/checks/amd_compiler/hollow_loader.h"

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/device/vulkan/runtime/api.h"
#include "strida/tensor/core/status_macros.h"
#include "vulkan/vulkan_core.h"

namespace strida::amd_compiler {
namespace {

PFN_vkGetInstanceProcAddr real_instance_lookup;
PFN_vkGetDeviceProcAddr real_device_lookup;
PFN_vkCreateDevice real_create_device;

VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                      const VkAllocationCallbacks* callbacks,
                      VkDevice* device) {
  std::vector<const char*> extensions(
      info->ppEnabledExtensionNames,
      info->ppEnabledExtensionNames + info->enabledExtensionCount);
  extensions.push_back(VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME);
  const VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR reports = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
      const_cast<void*>(info->pNext), VK_TRUE};
  VkDeviceCreateInfo extended = *info;
  extended.pNext = &reports;
  extended.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
  extended.ppEnabledExtensionNames = extensions.data();
  return real_create_device(physical, &extended, callbacks, device);
}

void GetPhysicalDeviceMemoryProperties(
    VkPhysicalDevice, VkPhysicalDeviceMemoryProperties* memory) {
  constexpr VkDeviceSize kHeap = VkDeviceSize{16} << 30;
  *memory = {
      .memoryTypeCount = 2,
      .memoryTypes = {{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0},
                      {VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                           VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                       1}},
      .memoryHeapCount = 2,
      .memoryHeaps = {{kHeap, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}, {kHeap, 0}}};
}

// A buffer's handle points at its requirements.
VkResult CreateBuffer(VkDevice, const VkBufferCreateInfo* info,
                      const VkAllocationCallbacks*, VkBuffer* buffer) {
  *buffer = reinterpret_cast<VkBuffer>(new VkMemoryRequirements{
      .size = info->size, .alignment = 256, .memoryTypeBits = 3});
  return VK_SUCCESS;
}
void DestroyBuffer(VkDevice, VkBuffer buffer, const VkAllocationCallbacks*) {
  delete reinterpret_cast<VkMemoryRequirements*>(buffer);
}
void GetBufferMemoryRequirements2(VkDevice,
                                  const VkBufferMemoryRequirementsInfo2* info,
                                  VkMemoryRequirements2* needs) {
  needs->memoryRequirements =
      *reinterpret_cast<VkMemoryRequirements*>(info->buffer);
}

// A memory's handle points at its bytes.
VkResult AllocateMemory(VkDevice, const VkMemoryAllocateInfo* info,
                        const VkAllocationCallbacks*, VkDeviceMemory* memory) {
  *memory = static_cast<VkDeviceMemory>(std::malloc(info->allocationSize));
  return *memory != nullptr ? VK_SUCCESS : VK_ERROR_OUT_OF_DEVICE_MEMORY;
}
void FreeMemory(VkDevice, VkDeviceMemory memory, const VkAllocationCallbacks*) {
  std::free(memory);
}
VkResult MapMemory(VkDevice, VkDeviceMemory memory, VkDeviceSize offset,
                   VkDeviceSize, VkMemoryMapFlags, void** data) {
  *data = reinterpret_cast<std::byte*>(memory) + offset;
  return VK_SUCCESS;
}

// A function of the given type that does nothing, and returns 0 or success.
template <typename Result, typename... Arguments>
constexpr auto Idle(Result (*)(Arguments...)) {
  return +[](Arguments...) { return Result(); };
}

PFN_vkVoidFunction StandIn(std::string_view name, PFN_vkVoidFunction real);

PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char* name) {
  return StandIn(name, real_device_lookup(device, name));
}
PFN_vkVoidFunction GetInstanceProcAddr(VkInstance instance, const char* name) {
  return StandIn(name, real_instance_lookup(instance, name));
}

PFN_vkVoidFunction StandIn(std::string_view name, PFN_vkVoidFunction real) {
  if (real == nullptr) return nullptr;
  if (name == "vkGetDeviceProcAddr") {
    real_device_lookup = reinterpret_cast<PFN_vkGetDeviceProcAddr>(real);
  } else if (name == "vkCreateDevice") {
    real_create_device = reinterpret_cast<PFN_vkCreateDevice>(real);
  }
#define REPLACE(function, with)                  \
  if (name == "vk" #function) {                  \
    return reinterpret_cast<PFN_vkVoidFunction>( \
        static_cast<PFN_vk##function>(with));    \
  }
#define OWN(function) REPLACE(function, function)
#define IDLE(function) REPLACE(function, Idle(PFN_vk##function()))
  OWN(AllocateMemory)
  OWN(CreateBuffer)
  OWN(CreateDevice)
  OWN(DestroyBuffer)
  OWN(FreeMemory)
  OWN(GetBufferMemoryRequirements2)
  OWN(GetDeviceProcAddr)
  OWN(GetPhysicalDeviceMemoryProperties)
  OWN(MapMemory)
  IDLE(AllocateCommandBuffers)
  IDLE(BindBufferMemory)
  IDLE(BindBufferMemory2)
  IDLE(CreateSemaphore)
  IDLE(GetBufferDeviceAddress)
  IDLE(UnmapMemory)
#undef IDLE
#undef OWN
#undef REPLACE
  return real;
}

}  // namespace

absl::StatusOr<PFN_vkGetInstanceProcAddr> HollowLoader() {
  STRIDA_ASSIGN_OR_RETURN(real_instance_lookup,
                          vulkan::internal::SystemLoader());
  return &GetInstanceProcAddr;
}

}  // namespace strida::amd_compiler
