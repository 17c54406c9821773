#ifndef STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_STAGING_H_
#define STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_STAGING_H_

// The host's side of product_staging.glsl: how operands get into the tiles.

#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/product.h"
#include "strida/device/vulkan/kernels/product_tile.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/tensor/core/shape.h"

namespace strida::vulkan::internal {

// Whether `array` is aligned runs of `width` along the index that numbers
// `axes`, or else the same all along each such run.
bool HasRuns(const Array& array, const Dims& shape, const Dims& axes,
             int width);

// `method`, told which of the job's operands it will have to gather.
Method WithGathers(Method method, const ProductJob& job,
                   const Capabilities& capabilities);

// Binds the job's operands, and picks their readers. If the method has parts,
// those of `a` are the caller's to bind.
void BindStaged(Shader& shader, const ProductJob& job, const Method& method,
                const Tile& tile, const Capabilities& capabilities);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_STAGING_H_
