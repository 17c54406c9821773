#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_SELF_TEST_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_SELF_TEST_H_

#include "absl/status/status.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/tensor/backend/backend.h"

namespace strida::vulkan::internal {

// Some drivers advertise subgroup operations that give wrong values, and Vulkan
// leaves open how f16 conversions treat subnormal and special numbers. This
// takes what fails a test out of `capabilities`, from which `backend` prepares
// its kernels. A sound device runs one shader.
absl::Status DropFaultyPaths(backend::Backend& backend,
                             Capabilities& capabilities);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_SELF_TEST_H_
