#ifndef STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_TILED_H_
#define STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_TILED_H_

// Products that go through tiles in shared memory: on matrix units, by integer
// dots, or by plain multiply-adds.

#include "absl/status/status.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/device/vulkan/kernels/product.h"

namespace strida::vulkan::internal {

absl::Status AddTiled(Draft& draft, const ProductJob& job);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_TILED_H_
