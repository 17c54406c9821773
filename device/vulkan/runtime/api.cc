#include "strida/device/vulkan/runtime/api.h"

#include <string>
#include <string_view>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/tensor/core/os/shared_library.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {
namespace {

absl::Status Complete(const char* missing) {
  if (missing == nullptr) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("Vulkan 1.2 is needed, but there is no ", missing));
}

}  // namespace

#define STRIDA_FIND(name) \
  name = reinterpret_cast<PFN_vk##name>(find("vk" #name));
#define STRIDA_REQUIRE(name) \
  STRIDA_FIND(name)          \
  if (name == nullptr) missing = "vk" #name;

absl::Status InstanceApi::Load(PFN_vkGetInstanceProcAddr loader,
                               VkInstance instance) {
  const auto find = [&](const char* name) { return loader(instance, name); };
  const char* missing = nullptr;
  GetInstanceProcAddr = loader;
  STRIDA_VULKAN_INSTANCE_FUNCTIONS(STRIDA_REQUIRE)
  STRIDA_VULKAN_EXTENSION_FUNCTIONS(STRIDA_FIND)
  return Complete(missing);
}

absl::Status DeviceApi::Load(const InstanceApi& api, VkDevice device) {
  const auto find = [&](const char* name) {
    return api.GetDeviceProcAddr(device, name);
  };
  const char* missing = nullptr;
  STRIDA_VULKAN_DEVICE_FUNCTIONS(STRIDA_REQUIRE)
  return Complete(missing);
}

#undef STRIDA_REQUIRE
#undef STRIDA_FIND

absl::StatusOr<PFN_vkGetInstanceProcAddr> SystemLoader(
    absl::Span<const char* const> names) {
  std::string reasons;
  for (const char* name : names) {
    const absl::StatusOr<void*> symbol =
        os::LoadSymbol(name, "vkGetInstanceProcAddr");
    if (symbol.ok())
      return reinterpret_cast<PFN_vkGetInstanceProcAddr>(*symbol);
    absl::StrAppend(&reasons, reasons.empty() ? "" : "; ",
                    symbol.status().message());
  }
  return absl::FailedPreconditionError(
      absl::StrCat("no Vulkan loader is installed (", reasons, ")"));
}

absl::Status Check(VkResult result, std::string_view action) {
  if (result >= VK_SUCCESS) return absl::OkStatus();
  const auto because = [&](std::string_view cause) {
    return absl::StrCat("cannot ", action, ": ", cause);
  };
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
      return absl::ResourceExhaustedError(because("out of host memory"));
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
      return absl::ResourceExhaustedError(because("out of device memory"));
    case VK_ERROR_DEVICE_LOST:
      return absl::UnavailableError(because("the device was lost"));
    case VK_ERROR_INCOMPATIBLE_DRIVER:
      return absl::FailedPreconditionError(
          "no Vulkan driver is installed: install your GPU's, or Mesa's "
          "lavapipe to run on the CPU");
    case VK_ERROR_LAYER_NOT_PRESENT:
      return absl::FailedPreconditionError(
          because("the validation layer is not installed"));
    default:
      return absl::InternalError(
          because(absl::StrCat("VkResult ", static_cast<int>(result))));
  }
}

bool HasExtension(absl::Span<const VkExtensionProperties> extensions,
                  std::string_view name) {
  return absl::c_any_of(extensions, [&](const VkExtensionProperties& one) {
    return one.extensionName == name;
  });
}

}  // namespace strida::vulkan::internal
