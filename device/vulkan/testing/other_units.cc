#include "strida/device/vulkan/testing/other_units.h"

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/interop.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/options.h"
#include "strida/device/vulkan/runtime/api.h"
#include "strida/device/vulkan/testing/validated.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan {
namespace {

// Of the device that is being opened.
absl::Span<const internal::MatrixUnit> advertised;
PFN_vkGetInstanceProcAddr real_loader = nullptr;
VkInstance last_instance = VK_NULL_HANDLE;
bool is_flexible = false;

#define REAL(name) \
  reinterpret_cast<PFN_##name>(real_loader(last_instance, #name))

VkResult ListUnits(VkPhysicalDevice, uint32_t* count,
                   VkCooperativeMatrixPropertiesKHR* out) {
  *count = advertised.size();
  if (out == nullptr) return VK_SUCCESS;
  for (const internal::MatrixUnit& unit : advertised) {
    const bool is_bytes = unit.a == DType::kI8;
    out->MSize = unit.m;
    out->NSize = unit.n;
    out->KSize = unit.k;
    out->AType = out->BType =
        is_bytes ? VK_COMPONENT_TYPE_SINT8_KHR : VK_COMPONENT_TYPE_FLOAT16_KHR;
    out->CType = out->ResultType =
        is_bytes ? VK_COMPONENT_TYPE_SINT32_KHR : VK_COMPONENT_TYPE_FLOAT32_KHR;
    out->scope = VK_SCOPE_SUBGROUP_KHR;
    ++out;
  }
  return VK_SUCCESS;
}

VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                      const VkAllocationCallbacks* callbacks,
                      VkDevice* device) {
  VkPhysicalDeviceCooperativeMatrix2FeaturesNV flexible = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV};
  VkPhysicalDeviceFeatures2 features = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &flexible};
  REAL(vkGetPhysicalDeviceFeatures2)(physical, &features);
  is_flexible = flexible.cooperativeMatrixFlexibleDimensions != 0;

  VkDeviceCreateInfo passed = *info;
  std::vector<const char*> extensions(
      info->ppEnabledExtensionNames,
      info->ppEnabledExtensionNames + info->enabledExtensionCount);
  if (is_flexible && !advertised.empty()) {
    flexible.pNext = const_cast<void*>(info->pNext);
    extensions.push_back(VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME);
    passed.pNext = &flexible;
    passed.enabledExtensionCount = extensions.size();
    passed.ppEnabledExtensionNames = extensions.data();
  }
  return REAL(vkCreateDevice)(physical, &passed, callbacks, device);
}

PFN_vkVoidFunction Load(VkInstance instance, const char* name) {
  if (instance != VK_NULL_HANDLE) last_instance = instance;
  const std::string_view wanted = name;
  if (wanted == "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR") {
    return reinterpret_cast<PFN_vkVoidFunction>(ListUnits);
  }
  if (wanted == "vkCreateDevice") {
    return reinterpret_cast<PFN_vkVoidFunction>(CreateDevice);
  }
  return real_loader(instance, name);
}

}  // namespace

absl::StatusOr<Device> OpenWithUnits(
    absl::Span<const internal::MatrixUnit> units, const Options& options) {
  advertised = units;
  STRIDA_ASSIGN_OR_RETURN(real_loader, internal::SystemLoader());
  STRIDA_ASSIGN_OR_RETURN(Device device,
                          OpenWithLoader(Load, Validated(options)));
  if (units.empty() || is_flexible) return device;
  return absl::UnimplementedError("the driver runs only its own matrix shapes");
}

}  // namespace strida::vulkan
