#ifndef STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_H_
#define STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/device/vulkan/kernels/product_operands.h"
#include "strida/tensor/core/shape.h"

namespace strida::vulkan::internal {

// A matrix product whose batch, rows, columns and depth are each a range of the
// axes of `shape`, in that order.
struct ProductJob {
  // A spatial axis of a convolution, on which `b` may be read in the padding.
  struct PaddedAxis {
    Dims steps;  // How the coordinate moves with each axis of `shape`.
    int64_t padding, size;
    int64_t stride;  // Of `b`.
  };

  Dims shape;
  int first_row_axis, first_column_axis, first_depth_axis;
  Factor a, b;  // Only `b` may be quantized.
  Destination destination;
  std::vector<PaddedAxis> padded_axes;
};

absl::Status AddPasses(Draft& draft, const ProductJob& job);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_H_
