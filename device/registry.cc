#include "strida/device/registry.h"

#include <mutex>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/os/fork.h"
#include "strida/tensor/core/status_macros.h"

#ifdef STRIDA_HAS_VULKAN
#include "strida/device/vulkan/vulkan_device.h"
#endif

namespace strida {
namespace {

#ifdef STRIDA_HAS_VULKAN
absl::StatusOr<Device> OpenVulkan(int index) {
  static absl::NoDestructor<std::mutex> mutex;
  static absl::NoDestructor<absl::flat_hash_map<int, internal::WeakDevice>>
      opened;
  const os::ForkSafeLock lock(*mutex);
  if (const auto found = opened->find(index); found != opened->end()) {
    Device device = found->second.Lock();
    if (device && !vulkan::IsLost(device)) return device;
  }
  STRIDA_ASSIGN_OR_RETURN(Device device, vulkan::Open({.index = index}));
  (*opened)[index] = internal::WeakDevice(device);
  return device;
}
#else
absl::StatusOr<Device> OpenVulkan(int /*index*/) {
  return absl::FailedPreconditionError(
      "this program was built without the Vulkan SDK's shaderc and VMA: set "
      "VULKAN_SDK and build it again");
}
#endif

}  // namespace

absl::StatusOr<Device> OpenDevice(std::string_view name) {
  if (name == "cpu") return CpuDevice();
  std::string_view number = name == "vulkan" ? "vulkan:0" : name;
  int index = 0;
  if (!absl::ConsumePrefix(&number, "vulkan:") ||
      !absl::c_all_of(number, absl::ascii_isdigit) ||
      !absl::SimpleAtoi(number, &index)) {
    return internal::Invalid("unknown device \"", absl::Utf8SafeCEscape(name),
                             "\": use cpu, vulkan or vulkan:N");
  }
  absl::StatusOr<Device> device = OpenVulkan(index);
  return device.ok() ? device : internal::Annotate(name, device.status());
}

std::vector<DeviceInfo> ListDevices() {
  std::vector<DeviceInfo> devices = {CpuDevice().info()};
#ifdef STRIDA_HAS_VULKAN
  if (const auto gpus = vulkan::List(); gpus.ok()) {
    devices.insert(devices.end(), gpus->begin(), gpus->end());
  }
#endif
  return devices;
}

}  // namespace strida
