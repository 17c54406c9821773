#ifndef STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_TILE_H_
#define STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_TILE_H_

// How a matrix product is shared out among groups.

#include <cstdint>
#include <optional>
#include <vector>

#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/tensor/core/dtype.h"

namespace strida::vulkan::internal {

struct ProductSize {
  int64_t batch, rows, columns, depth;
};

// How tiles are held and multiplied.
struct Method {
  // Whether a word of shared memory holds several elements.
  bool packs() const { return per_word() > 1; }
  int per_word() const { return static_cast<int>(4 / SizeOf(element)); }

  DType element;  // Of both tiles. Bytes with no unit take integer dots.
  std::optional<MatrixUnit> unit = {};
  // If not 0, `b` is quantized, and `a` is the sum of so many scaled tiles.
  int parts = 0;
  // Whether an operand is read an element at a time, each into a register.
  bool gathers_a = false, gathers_b = false;
};

// What one group computes, and in what steps.
struct Tile {
  // The words that follow a line of shared memory, against bank conflicts.
  static constexpr int kPadding = 4;

  // How many cover the product's output.
  int64_t Count(const ProductSize& size) const;
  // How many blocks it has.
  int blocks() const { return rows / block_rows * (columns / block_columns); }

  int rows, columns, depth;
  // The sums of a thread or, on matrix units, of a subgroup.
  int block_rows, block_columns;
  int stages;  // How many steps shared memory holds: 1 or 2.
  int threads = 0;
};

// A few tiles that are worth timing. The first is the largest that fits the
// device, keeps it busy and is not mostly empty. There are none only if the
// method has a matrix unit that no tile suits.
std::vector<Tile> ChooseTiles(const ProductSize& size, const Method& method,
                              const Capabilities& capabilities);

// How deep a group sums, whichever of `tiles` it has: not all the way if the
// tiles are too few to fill the device, or if one group would take long.
int64_t SplitDepth(const ProductSize& size, const std::vector<Tile>& tiles,
                   const Capabilities& capabilities);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_TILE_H_
