#include "strida/device/vulkan/runtime/instance.h"

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/device/vulkan/runtime/api.h"
#include "strida/tensor/core/status_macros.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {
namespace {

VKAPI_ATTR VkBool32 VKAPI_CALL
Relay(VkDebugUtilsMessageSeverityFlagBitsEXT, VkDebugUtilsMessageTypeFlagsEXT,
      const VkDebugUtilsMessengerCallbackDataEXT* data, void* listener) {
  (*static_cast<Instance::Listener*>(listener))(data->pMessage);
  return VK_FALSE;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Instance>> Instance::Create(
    PFN_vkGetInstanceProcAddr loader, Listener listener) {
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(
      loader(VK_NULL_HANDLE, "vkCreateInstance"));
  const auto list =
      reinterpret_cast<PFN_vkEnumerateInstanceExtensionProperties>(
          loader(VK_NULL_HANDLE, "vkEnumerateInstanceExtensionProperties"));
  if (create == nullptr || list == nullptr) {
    return absl::FailedPreconditionError(
        "the Vulkan loader cannot create an instance");
  }
  const VkApplicationInfo application = {
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
      .pEngineName = "strida",
      .apiVersion = VK_API_VERSION_1_2};
  VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .pApplicationInfo = &application};

  // The loader hides drivers such as MoltenVK unless they are asked for.
  std::vector<const char*> extensions;
  const auto offered = Enumerate<VkExtensionProperties>(
      [&](auto... out) { list(nullptr, out...); });
  if (HasExtension(offered, VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)) {
    extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
    info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
  }

  const char* const layer = "VK_LAYER_KHRONOS_validation";
  const VkValidationFeatureEnableEXT synchronization =
      VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  const VkValidationFeaturesEXT features = {
      .sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
      .enabledValidationFeatureCount = 1,
      .pEnabledValidationFeatures = &synchronization};
  if (listener) {
    extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    extensions.push_back(VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME);
    info.pNext = &features;
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &layer;
  }
  info.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
  info.ppEnabledExtensionNames = extensions.data();

  auto instance = std::make_unique<Instance>();
  STRIDA_RETURN_IF_ERROR(
      Check(create(&info, nullptr, &instance->handle), "start Vulkan"));
  instance->is_owned_ = true;
  STRIDA_RETURN_IF_ERROR(instance->vk.Load(loader, instance->handle));
  if (!listener) return instance;

  instance->listener_ = std::move(listener);
  const VkDebugUtilsMessengerCreateInfoEXT messenger = {
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                         VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                     VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
      .pfnUserCallback = Relay,
      .pUserData = &instance->listener_};
  STRIDA_RETURN_IF_ERROR(
      Check(instance->vk.CreateDebugUtilsMessengerEXT(
                instance->handle, &messenger, nullptr, &instance->messenger_),
            "listen to the validation layer"));
  return instance;
}

absl::StatusOr<std::unique_ptr<Instance>> Instance::Borrow(
    PFN_vkGetInstanceProcAddr loader, VkInstance handle) {
  auto instance = std::make_unique<Instance>();
  instance->handle = handle;
  STRIDA_RETURN_IF_ERROR(instance->vk.Load(loader, handle));
  return instance;
}

Instance::~Instance() {
  if (messenger_) vk.DestroyDebugUtilsMessengerEXT(handle, messenger_, nullptr);
  if (is_owned_ && vk.DestroyInstance) vk.DestroyInstance(handle, nullptr);
}

}  // namespace strida::vulkan::internal
