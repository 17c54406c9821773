#ifndef STRIDA_DEVICE_REGISTRY_H_
#define STRIDA_DEVICE_REGISTRY_H_

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tensor/backend/device.h"

namespace strida {

// Opens "cpu", "vulkan" (the first and best GPU) or "vulkan:N". A name gives
// the same Device for as long as that stays open, unless it has been lost. If
// there is no such device, the error says what is missing. Thread-safe.
absl::StatusOr<Device> OpenDevice(std::string_view name);

// The devices that OpenDevice can open on this machine, the CPU first.
std::vector<DeviceInfo> ListDevices();

}  // namespace strida

#endif  // STRIDA_DEVICE_REGISTRY_H_
