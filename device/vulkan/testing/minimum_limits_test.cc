#include "strida/device/testing/conformance.h"
#include "strida/device/vulkan/testing/validated.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/core/dtype.h"

namespace strida::vulkan {
namespace {

const bool kRegistered = RegisterConformanceTests(
    {.name = "MinimumLimits",
     .open = [] { return Open(Validated({.minimum_limits = true})); },
     .refused_dtypes = {DType::kF64, DType::kC128},
     .flushes_subnormals = true,
     .skip_large = true});

}  // namespace

}  // namespace strida::vulkan
