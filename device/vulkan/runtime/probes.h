#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_PROBES_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_PROBES_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::vulkan::internal {

// A kernel that may take a fast path.
struct Probe {
  backend::Kernel kernel;
  double tolerance;  // As a share of the largest result.
};

// Those on which `path` is tested. A `scale` of 1 is enough to find wrong
// values, and 2 or 4 to keep a GPU busy.
std::vector<Probe> ProbesFor(FastPath path, int64_t scale);

std::string_view NameOf(FastPath path);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_PROBES_H_
