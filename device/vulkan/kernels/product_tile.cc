#include "strida/device/vulkan/kernels/product_tile.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/algorithm/container.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"

namespace strida::vulkan::internal {
namespace {

constexpr size_t kMostCandidates = 4;
// A step of packed tiles, unless they are plain ones for matrix units.
constexpr int kPackedDepth = backend::QuantizedMatrix::kUnit;

// Each list has the likely fastest first. Every device can run this one's last.
constexpr Tile kScalarTiles[] = {{128, 128, 8, 8, 8, 2}, {64, 128, 8, 8, 8, 2},
                                 {128, 64, 8, 8, 8, 2},  {128, 64, 16, 8, 4, 1},
                                 {64, 64, 16, 4, 4, 2},  {32, 64, 16, 4, 4, 1},
                                 {32, 32, 16, 2, 2, 1},  {16, 32, 16, 2, 2, 1}};
// In squares of 16, or of 8 where subgroups are small. The depth is the unit's.
constexpr Tile kMatrixTiles[] = {
    {8, 16, 0, 4, 4, 1}, {8, 8, 0, 4, 4, 1}, {8, 8, 0, 4, 2, 1},
    {8, 8, 0, 4, 4, 2},  {4, 8, 0, 2, 4, 1}, {8, 4, 0, 4, 2, 1},
    {4, 4, 0, 2, 2, 1},  {2, 4, 0, 1, 2, 1}, {2, 2, 0, 1, 1, 1}};

// The shaders' arithmetic needs powers of two, and whole words.
bool IsRegular(const MatrixUnit& unit) {
  return absl::c_all_of(std::vector{unit.m, unit.n, unit.k}, [](int side) {
    return side >= 4 && std::has_single_bit(static_cast<unsigned>(side));
  });
}

std::vector<Tile> AllTiles(const Method& method,
                           const Capabilities& capabilities) {
  std::vector<Tile> tiles;
  if (!method.unit) {
    for (Tile tile : kScalarTiles) {
      tile.threads = tile.blocks();
      if (method.packs()) tile.depth = kPackedDepth;
      tiles.push_back(tile);
    }
    return tiles;
  }
  const MatrixUnit& unit = *method.unit;
  if (!IsRegular(unit)) return tiles;
  const int side = capabilities.matrix_subgroup_size < 16 ? 8 : 16;
  for (const Tile& tile : kMatrixTiles) {
    const int rows = std::max(tile.block_rows * side, unit.m);
    const int columns = std::max(tile.block_columns * side, unit.n);
    tiles.push_back({tile.rows / tile.block_rows * rows,
                     tile.columns / tile.block_columns * columns,
                     method.parts > 0
                         ? kPackedDepth
                         : std::max(side * method.per_word(), unit.k),
                     rows, columns, tile.stages,
                     tile.blocks() * capabilities.matrix_subgroup_size});
  }
  return tiles;
}

// As the shaders lay it out, at most.
int64_t SharedBytes(const Tile& tile, const Method& method) {
  const int64_t lines = tile.rows + tile.columns;
  const int64_t size = SizeOf(method.element);
  const int64_t a_depth = int64_t{tile.depth} * std::max(method.parts, 1);
  const int64_t elements = tile.rows * a_depth + tile.columns * tile.depth;
  // The scales and offsets of two blocks, or the totals of bytes.
  const int64_t others = lines * 4 *
                         (method.parts > 0 ? 4 * tile.stages
                          : size == 1      ? 1
                                           : 0);
  if (!method.unit) {
    return (elements + 2 * Tile::kPadding * tile.depth) * size * tile.stages +
           others;
  }
  const int64_t padded_lines =
      std::max(tile.rows, tile.depth) + std::max(tile.columns, tile.depth);
  return std::max<int64_t>(
             (elements * size + padded_lines * Tile::kPadding * 4) *
                 tile.stages,
             tile.blocks() * method.unit->m * method.unit->n * 4) +
         others;
}

bool FitsRegisters(const Tile& tile, const Method& method,
                   const Capabilities& capabilities) {
  // A block's products are held beside the scaled sums.
  const int sums =
      tile.rows * tile.columns / tile.threads * (method.parts > 0 ? 2 : 1);
  if (!capabilities.has_many_registers) return sums <= (method.unit ? 32 : 16);
  if (!method.unit)
    return sums * std::max<int64_t>(SizeOf(method.element), 4) <= 64 * 4;
  const auto fetched = [&](int lines, bool gathers) {
    return lines * tile.depth / tile.threads /
           (gathers ? 1 : method.per_word());
  };
  return sums + fetched(tile.rows, method.gathers_a) +
             fetched(tile.columns, method.gathers_b) <=
         160;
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

std::vector<Tile> ChooseTiles(const ProductSize& size, const Method& method,
                              const Capabilities& capabilities) {
  std::vector<Tile> tiles = AllTiles(method, capabilities);
  std::erase_if(tiles, [&](const Tile& tile) {
    return tile.threads > capabilities.group_size ||
           !FitsRegisters(tile, method, capabilities) ||
           SharedBytes(tile, method) > capabilities.shared_bytes;
  });
  if (tiles.empty()) return tiles;
  const Tile smallest = tiles.back();
  std::erase_if(tiles, [&](const Tile& tile) {
    return (2 * size.rows <= tile.rows && tile.rows > smallest.rows) ||
           (2 * size.columns <= tile.columns &&
            tile.columns > smallest.columns);
  });
  const auto best =
      std::find_if(tiles.begin(), tiles.end() - 1, [&](const Tile& tile) {
        return Vacancies(size, tile, capabilities) == 0;
      });
  // Then its neighbours in the list, the nearest first.
  std::vector<Tile> chosen = {*best};
  for (auto before = best, after = best + 1;
       before != tiles.begin() || after != tiles.end();) {
    if (before != tiles.begin()) chosen.push_back(*--before);
    if (after != tiles.end()) chosen.push_back(*after++);
  }
  chosen.resize(std::min(chosen.size(), kMostCandidates));
  return chosen;
}

int64_t SplitDepth(const ProductSize& size, const std::vector<Tile>& tiles,
                   const Capabilities& capabilities) {
  constexpr int64_t kShallowest = 256;
  const int64_t splits =
      std::max(std::min(2 * Vacancies(size, tiles[0], capabilities),
                        size.depth / kShallowest),
               SplitsOfLongSums(size.depth,
                                Count({size.batch, size.rows, size.columns})));
  int64_t step = 1;
  for (const Tile& tile : tiles) step = std::max<int64_t>(step, tile.depth);
  return CeilDivide(size.depth, splits * step) * step;
}

}  // namespace strida::vulkan::internal
