#include "strida/device/vulkan/kernels/product_tile.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/glsl.h"
#include "strida/tensor/core/dtype.h"

namespace strida::vulkan::internal {
namespace {

// Each list has the fastest first, and ends with one that every device can run.
constexpr Tile kScalarTiles[] = {{128, 128, 8, 8, 8, 2}, {64, 128, 8, 8, 8, 2},
                                 {128, 64, 8, 8, 8, 2},  {64, 64, 16, 4, 4, 2},
                                 {32, 64, 16, 4, 4, 1},  {32, 32, 16, 2, 2, 1},
                                 {16, 32, 16, 2, 2, 1}};
// In fragments.
constexpr Tile kMatrixTiles[] = {
    {8, 16, 2, 4, 4, 1}, {8, 8, 2, 4, 4, 1}, {4, 4, 2, 2, 2, 1}};

// As the shaders lay it out, at most.
int64_t SharedBytes(const Tile& tile, int64_t sum_size, int64_t fragment) {
  const int64_t lines = tile.rows + tile.columns;
  if (!tile.uses_matrix_units) {
    return (lines + 2 * Tile::kPadding) * tile.depth * tile.stages * sum_size;
  }
  return lines * (tile.depth + Tile::kMatrixPadding) * tile.stages * 2 +
         tile.blocks() * fragment * fragment * sum_size;
}

std::vector<Tile> Candidates(DType dtype, const Capabilities& capabilities) {
  std::vector<Tile> tiles;
  const int side = capabilities.fragment_size;
  if (dtype != DType::kF16 || side == 0) {
    for (Tile tile : kScalarTiles) {
      tile.threads = tile.blocks();
      tiles.push_back(tile);
    }
    return tiles;
  }
  for (const Tile& tile : kMatrixTiles) {
    tiles.push_back({tile.rows * side, tile.columns * side, tile.depth * side,
                     tile.block_rows * side, tile.block_columns * side,
                     tile.stages, /*uses_matrix_units=*/true,
                     tile.blocks() * capabilities.fragment_subgroup_size});
  }
  return tiles;
}

// How many times over the device could take the tiles at once. A thread with a
// block of sums does the work of several.
int64_t Vacancies(const ProductSize& size, const Tile& tile,
                  const Capabilities& capabilities) {
  return capabilities.busy_threads / (8 * tile.Count(size) * tile.threads);
}

}  // namespace

int64_t Tile::Count(const ProductSize& size) const {
  return size.batch * CeilDivide(size.rows, rows) *
         CeilDivide(size.columns, columns);
}

Tile ChooseTile(const ProductSize& size, DType dtype,
                const Capabilities& capabilities) {
  const int64_t sum_size = SizeOf(ComputeDType(dtype));
  const int64_t most_sum_bytes =
      capabilities.has_many_registers ? 64 * 4 : 16 * sum_size;
  const std::vector<Tile> tiles = Candidates(dtype, capabilities);
  Tile chosen = tiles.back();
  for (const Tile& tile : tiles) {
    const int64_t sum_bytes =
        sum_size * tile.rows * tile.columns / tile.threads;
    if (tile.threads > capabilities.group_size ||
        sum_bytes > most_sum_bytes * (tile.uses_matrix_units ? 2 : 1) ||
        SharedBytes(tile, sum_size, capabilities.fragment_size) >
            capabilities.shared_bytes) {
      continue;
    }
    chosen = tile;
    if (Vacancies(size, tile, capabilities) == 0 && 2 * size.rows > tile.rows &&
        2 * size.columns > tile.columns) {
      break;
    }
  }
  return chosen;
}

int64_t SplitDepth(const ProductSize& size, const Tile& tile,
                   const Capabilities& capabilities) {
  constexpr int64_t kShallowest = 256;
  const int64_t splits =
      std::max(std::min(2 * Vacancies(size, tile, capabilities),
                        size.depth / kShallowest),
               SplitsOfLongSums(size.depth,
                                Count({size.batch, size.rows, size.columns})));
  return CeilDivide(size.depth, splits * tile.depth) * tile.depth;
}

}  // namespace strida::vulkan::internal
