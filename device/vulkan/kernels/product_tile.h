#ifndef STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_TILE_H_
#define STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_TILE_H_

// How a matrix product is shared out among groups.

#include <cstdint>

#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/tensor/core/dtype.h"

namespace strida::vulkan::internal {

struct ProductSize {
  int64_t batch, rows, columns, depth;
};

// What one group computes, and in what steps.
struct Tile {
  // Of a line of shared memory, against bank conflicts.
  static constexpr int kPadding = 4, kMatrixPadding = 8;

  // How many cover the product's output.
  int64_t Count(const ProductSize& size) const;
  // How many blocks it has.
  int blocks() const { return rows / block_rows * (columns / block_columns); }

  int rows, columns, depth;
  // The sums of a thread or, on matrix units, of a subgroup.
  int block_rows, block_columns;
  int stages;  // How many steps shared memory holds: 1 or 2.
  bool uses_matrix_units = false;
  int threads = 0;
};

// The largest tile that fits the device, keeps it busy and is not mostly empty.
Tile ChooseTile(const ProductSize& size, DType dtype,
                const Capabilities& capabilities);

// How deep a group sums: not all the way if the tiles are too few to fill the
// device, or if one group would take long.
int64_t SplitDepth(const ProductSize& size, const Tile& tile,
                   const Capabilities& capabilities);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_TILE_H_
