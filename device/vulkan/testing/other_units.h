#ifndef STRIDA_DEVICE_VULKAN_TESTING_OTHER_UNITS_H_
#define STRIDA_DEVICE_VULKAN_TESTING_OTHER_UNITS_H_

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/options.h"
#include "strida/tensor/backend/device.h"

namespace strida::vulkan {

// Opens the device, with validation on, as one that advertises just these units
// of f16 or i8. They really run, as the driver's flexible dimensions, which on
// lavapipe are any multiples of 8. Unimplemented if there are units and it has
// no such dimensions. Not thread-safe.
absl::StatusOr<Device> OpenWithUnits(
    absl::Span<const internal::MatrixUnit> units, const Options& options = {});

}  // namespace strida::vulkan

#endif  // STRIDA_DEVICE_VULKAN_TESTING_OTHER_UNITS_H_
