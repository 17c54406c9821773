#include "strida/device/vulkan/vulkan_device.h"

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/options.h"
#include "strida/device/vulkan/runtime/api.h"
#include "strida/device/vulkan/runtime/context.h"
#include "strida/device/vulkan/runtime/hardware.h"
#include "strida/device/vulkan/runtime/instance.h"
#include "strida/device/vulkan/runtime/vulkan_backend.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan {

using internal::VulkanBackend;

absl::StatusOr<std::vector<DeviceInfo>> List() {
  STRIDA_ASSIGN_OR_RETURN(const auto loader, internal::SystemLoader());
  STRIDA_ASSIGN_OR_RETURN(const auto instance,
                          internal::Instance::Create(loader, nullptr));
  STRIDA_ASSIGN_OR_RETURN(const auto devices,
                          internal::ListHardware(*instance));
  std::vector<DeviceInfo> infos;
  infos.reserve(devices.size());
  for (const internal::Hardware& hardware : devices) {
    infos.push_back(
        {absl::StrCat("vulkan:", infos.size()), hardware.Description()});
  }
  return infos;
}

absl::StatusOr<Device> Open(const Options& options) {
  STRIDA_ASSIGN_OR_RETURN(const auto loader, internal::SystemLoader());
  return VulkanBackend::Open(internal::Context::Create(loader, options),
                             options);
}

bool IsLost(const Device& device) {
  const auto backend = VulkanBackend::Of(device);
  return backend.ok() ? (*backend)->stream().is_lost()
                      : absl::IsUnavailable(backend.status());
}

absl::StatusOr<Counters> GetCounters(const Device& device) {
  STRIDA_ASSIGN_OR_RETURN(VulkanBackend * backend, VulkanBackend::Of(device));
  return backend->counters();
}

absl::StatusOr<std::vector<Property>> Describe(const Device& device) {
  STRIDA_ASSIGN_OR_RETURN(VulkanBackend * backend, VulkanBackend::Of(device));
  return backend->Describe();
}

absl::StatusOr<std::vector<KernelTime>> Profile(
    const Device& device, absl::FunctionRef<absl::Status()> work) {
  STRIDA_ASSIGN_OR_RETURN(VulkanBackend * backend, VulkanBackend::Of(device));
  STRIDA_RETURN_IF_ERROR(backend->stream().StartProfile());
  absl::Status status = work();
  status.Update(backend->stream().Wait());
  std::vector<KernelTime> times = backend->stream().StopProfile();
  if (!status.ok()) return status;
  return times;
}

absl::Status ReleaseCachedMemory(const Device& device) {
  STRIDA_ASSIGN_OR_RETURN(VulkanBackend * backend, VulkanBackend::Of(device));
  return backend->ReleaseCachedMemory();
}

}  // namespace strida::vulkan
