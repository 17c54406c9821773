#ifndef STRIDA_DEVICE_VULKAN_VULKAN_DEVICE_H_
#define STRIDA_DEVICE_VULKAN_VULKAN_DEVICE_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/options.h"
#include "strida/tensor/backend/device.h"

namespace strida::vulkan {

// The devices that have Vulkan 1.2 with buffer device addresses. If there are
// none, an error that says what is missing.
absl::StatusOr<std::vector<DeviceInfo>> List();

// Opens a device. Each call gives a separate one, and tensors cannot be mixed
// between them: OpenDevice("vulkan") shares one instead.
absl::StatusOr<Device> Open(const Options& options = {});

// The rest give an error, or false, if `device` is not a Vulkan one.

// Whether the device was lost, or belongs to the parent of this forked process.
// Every use of it then fails, but a new one can be opened.
bool IsLost(const Device& device);

absl::StatusOr<Counters> GetCounters(const Device& device);

// The driver, the features in use, and what has become of each fast path that
// has been asked for so far. The wording may change between releases.
absl::StatusOr<std::vector<Property>> Describe(const Device& device);

// Runs `work`, waits for it, and returns the GPU's own timestamps for all that
// was queued on the device meanwhile, the longest first. The error of an index
// out of range stays with its results.
absl::StatusOr<std::vector<KernelTime>> Profile(
    const Device& device, absl::FunctionRef<absl::Status()> work);

// Waits for the queued work and gives the cached memory back to the driver.
absl::Status ReleaseCachedMemory(const Device& device);

}  // namespace strida::vulkan

#endif  // STRIDA_DEVICE_VULKAN_VULKAN_DEVICE_H_
