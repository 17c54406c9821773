#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_DESCRIPTION_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_DESCRIPTION_H_

#include <vector>

#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/runtime/context.h"

namespace strida::vulkan::internal {

// See vulkan::Describe. `used` is what is left of the context's capabilities
// after the test at open, and the `findings` come last.
std::vector<Property> DescribeDevice(const Context& context,
                                     const Capabilities& used,
                                     std::vector<Property> findings);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_DESCRIPTION_H_
