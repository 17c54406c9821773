#include "strida/device/vulkan/runtime/context.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/device/vulkan/options.h"
#include "strida/device/vulkan/runtime/api.h"
#include "strida/device/vulkan/runtime/hardware.h"
#include "strida/device/vulkan/runtime/instance.h"
#include "strida/device/vulkan/runtime/memory_types.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {
namespace {

using strida::internal::Invalid;

absl::Status CreateDevice(Context& context, const Features& features) {
  FeatureChain chain(features);
  chain.Enable(features);
  chain.v12.bufferDeviceAddress = VK_TRUE;
  chain.v12.timelineSemaphore = VK_TRUE;
  std::vector<const char*> extensions = chain.extensions;
  if (context.hardware.is_portability_subset) {
    extensions.push_back("VK_KHR_portability_subset");
  }
  const float priority = 0.5;
  const VkDeviceQueueCreateInfo queue = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
      .queueFamilyIndex = context.hardware.compute_family,
      .queueCount = 1,
      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = &chain.core,
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queue,
      .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
      .ppEnabledExtensionNames = extensions.data()};
  return Check(context.instance->vk.CreateDevice(context.hardware.device, &info,
                                                 nullptr, &context.device),
               "open the device");
}

// Settles what the backend will use of a context that has its device.
absl::Status Configure(Context& context, const Features& enabled,
                       bool minimum_limits) {
  const Hardware& hardware = context.hardware;
  const VkPhysicalDeviceType type = hardware.properties.deviceType;
  context.capabilities = hardware.CapabilitiesWith(enabled);
  const uint64_t max_memory =
      std::min<uint64_t>(hardware.properties11.maxMemoryAllocationSize,
                         uint64_t{1} << (minimum_limits ? 30 : 60));
  context.max_allocation = static_cast<int64_t>(
      std::min(max_memory, hardware.max_buffer_size) / 16 * 16);
  context.allocation_limit = hardware.max_buffer_size < max_memory
                                 ? "maxBufferSize"
                                 : "maxMemoryAllocationSize";
  if (minimum_limits) {
    // Without the float controls, NaN would mean whatever the driver likes.
    context.capabilities = {.f32_modes = context.capabilities.f32_modes,
                            .unrolls = context.capabilities.unrolls};
  }
  context.memory_types = MemoryTypes::Choose(
      hardware.memory,
      !minimum_limits && (type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ||
                          type == VK_PHYSICAL_DEVICE_TYPE_CPU));
  return context.vk.Load(context.instance->vk, context.device);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Context>> Context::Create(
    PFN_vkGetInstanceProcAddr loader, const Options& options) {
  auto context = std::make_unique<Context>();
  STRIDA_ASSIGN_OR_RETURN(
      context->instance,
      Instance::Create(loader, options.on_validation_message));
  STRIDA_ASSIGN_OR_RETURN(std::vector<Hardware> devices,
                          ListHardware(*context->instance));
  if (options.index < 0 || options.index >= devices.size()) {
    return absl::NotFoundError(absl::StrCat(
        "there is no such device; the last is vulkan:", devices.size() - 1));
  }
  context->hardware = std::move(devices[options.index]);
  const Features features =
      options.minimum_limits ? Features() : context->hardware.features;
  STRIDA_RETURN_IF_ERROR(CreateDevice(*context, features));
  STRIDA_RETURN_IF_ERROR(Configure(*context, features, options.minimum_limits));
  context->queue.family = context->hardware.compute_family;
  context->vk.GetDeviceQueue(context->device, context->queue.family, 0,
                             &context->queue.handle);
  return context;
}

absl::StatusOr<std::unique_ptr<Context>> Context::Borrow(
    std::unique_ptr<Instance> instance, VkPhysicalDevice physical_device,
    VkDevice device, const Queue& queue, const Features& enabled,
    const Options& options) {
  auto context = std::make_unique<Context>();
  context->is_borrowed = true;
  context->device = device;
  context->queue = queue;
  STRIDA_ASSIGN_OR_RETURN(context->hardware,
                          Hardware::Describe(*instance, physical_device));
  context->instance = std::move(instance);
  const auto& families = context->hardware.queue_families;
  if (queue.family >= families.size() ||
      !(families[queue.family].queueFlags & VK_QUEUE_COMPUTE_BIT)) {
    return Invalid("Adopt: queue family ", queue.family, " cannot compute");
  }
  STRIDA_RETURN_IF_ERROR(Configure(*context, enabled, options.minimum_limits));
  return context;
}

Context::~Context() {
  if (!is_borrowed && vk.DestroyDevice) vk.DestroyDevice(device, nullptr);
}

uint64_t Context::AddressOf(VkBuffer buffer) const {
  const VkBufferDeviceAddressInfo info = {
      .sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = buffer};
  return vk.GetBufferDeviceAddress(device, &info);
}

}  // namespace strida::vulkan::internal
