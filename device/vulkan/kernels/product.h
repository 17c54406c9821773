#ifndef STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_H_
#define STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/device/vulkan/kernels/product_operands.h"
#include "strida/device/vulkan/kernels/product_tile.h"
#include "strida/device/vulkan/kernels/shader.h"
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

  // See MatMulKernel::a_norm.
  struct Norm {
    Array scale;
    double epsilon;
  };

  Dims shape;
  int first_row_axis, first_column_axis, first_depth_axis;
  Factor a, b;  // Only `b` may be quantized.
  Destination destination;
  std::vector<PaddedAxis> padded_axes;
  bool rounds_a = false;
  std::optional<Norm> a_norm = {};  // Only with few rows.
};

// The job's four indices: their axes, and how many values each has.
struct Geometry : ProductSize {
  explicit Geometry(const ProductJob& job);

  Dims batch_axes, row_axes, column_axes, depth_axes;
};

// Declares what product.glsl needs, after `a` and `b` are bound. The sums go to
// `partial` if there is one.
void Declare(Shader& shader, const ProductJob& job, const Geometry& geometry,
             const std::optional<Array>& partial, bool finishes_quads = false);

// An estimate of Pass::work for so many `sums` of `depth` terms.
double Work(const ProductJob& job, double sums, double depth);

absl::Status AddPasses(Draft& draft, const ProductJob& job);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_H_
