#include "strida/device/testing/conformance.h"

#include "strida/device/vulkan/testing/validated.h"
#include "strida/device/vulkan/vulkan_device.h"

namespace strida::vulkan {
namespace {

const bool kRegistered =
    RegisterConformanceTests({.name = "Vulkan",
                              .open = [] { return Open(Validated()); },
                              .flushes_subnormals = true});

}  // namespace

}  // namespace strida::vulkan
