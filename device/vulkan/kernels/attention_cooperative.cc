// See attention_cooperative.comp.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/attention.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"

namespace strida::vulkan::internal {
namespace {

constexpr int64_t kFewestQueries = 9;
constexpr int64_t kWidest = 128;  // The features that a subgroup sums at once.
constexpr int64_t kMostHeld = 192;  // Of a query's features, in registers.

int64_t RoundUp(int64_t count, int64_t step) {
  return CeilDivide(count, step) * step;
}

// The first unit whose rows a subgroup can share out, and whose fragments start
// at multiples of 16 bytes.
const MatrixUnit* UnitFor(DType dtype, const Capabilities& capabilities) {
  const auto divides = [](int a, int b) { return a > 0 && b % a == 0; };
  for (const MatrixUnit& unit : capabilities.matrix_units) {
    if (unit.a == dtype && unit.b == dtype &&
        divides(unit.m, capabilities.matrix_subgroup_size) &&
        std::min(unit.n, unit.k) >= 8 && divides(unit.n, 64) &&
        divides(unit.k, 64)) {
      return &unit;
    }
  }
  return nullptr;
}

// The shader's sizes, which settle the order of its sums.
struct Sizes {
  int64_t held() const { return std::min(depth, kMostHeld); }
  int64_t SharedBytes(int64_t queries) const {
    const auto bytes = [](int64_t rows, int64_t columns) {
      return columns == 0 ? 0 : rows * (columns + 8) * 2;
    };
    return bytes(queries, depth - held()) +
           std::max(bytes(queries, held()), bytes(keys, depth) +
                                                bytes(keys, width) +
                                                bytes(queries, pieces * keys));
  }

  int64_t depth, width, keys, pieces;
};

// What may vary without changing a bit of the result.
struct Variant {
  int subgroups;
  bool reads_ahead;  // Into registers, during the work on the last tile.
};

// Those that the device can run, the best guess first.
std::vector<Variant> Variants(const Sizes& sizes, const MatrixUnit& unit,
                              const Capabilities& capabilities) {
  std::vector<Variant> variants;
  for (const Variant variant :
       {Variant{4, true}, {8, true}, {4, false}, {2, false}}) {
    const int64_t threads =
        int64_t{variant.subgroups} * capabilities.matrix_subgroup_size;
    const int64_t tile_registers =
        sizes.keys * (sizes.depth + sizes.width) / (2 * threads);
    if (threads <= capabilities.group_size &&
        sizes.SharedBytes(int64_t{variant.subgroups} * unit.m) <=
            capabilities.shared_bytes &&
        (!variant.reads_ahead || tile_registers <= 32)) {
      variants.push_back(variant);
    }
  }
  return variants;
}

}  // namespace

std::optional<absl::Status> AddOnMatrixUnits(Draft& draft,
                                             const Attention& attention) {
  const backend::AttentionKernel& kernel = attention.kernel;
  const Capabilities& capabilities = draft.capabilities;
  const DType dtype = kernel.query.dtype;
  const MatrixUnit* unit = UnitFor(dtype, capabilities);
  if (unit == nullptr || kernel.queries < kFewestQueries ||
      !capabilities.quads || !capabilities.subgroups ||
      !attention.HasRuns(attention.query, Attention::kDepth) ||
      !attention.HasRuns(attention.key, Attention::kDepth) ||
      !attention.HasRuns(attention.value, Attention::kFeatures)) {
    return std::nullopt;
  }
  const int64_t feature_tiles = CeilDivide(kernel.value_size, kWidest);
  Sizes sizes = {
      .depth = RoundUp(kernel.key_size, unit->k),
      .width = RoundUp(CeilDivide(kernel.value_size, feature_tiles), unit->n),
      .keys = 0,
      .pieces = dtype == DType::kF16 ? 2 : 3};
  const bool has_room = capabilities.has_many_registers && sizes.pieces == 2 &&
                        sizes.depth + sizes.width <= 128;
  // Each thread of a query takes whole runs of 8 keys.
  sizes.keys = std::max(std::max(unit->n, unit->k) * (has_room ? 4 : 2),
                        8 * capabilities.matrix_subgroup_size / unit->m);
  const std::vector<Variant> variants = Variants(sizes, *unit, capabilities);
  if (variants.empty() ||
      !draft.Take(dtype == DType::kF16 ? FastPath::kF16Attention
                                       : FastPath::kBF16Attention)) {
    return std::nullopt;
  }

  AttentionTiling tiling = {
      .file = "attention_cooperative",
      .queries = int64_t{variants[0].subgroups} * unit->m,
      .keys = sizes.keys,
      .feature_tiles = feature_tiles,
      .has_query_runs = true,
      .has_key_runs = true,
      .has_result_quads = attention.result.HasQuads(
          attention.shape, attention.axis(Attention::kFeatures))};
  tiling.splits = attention.Splits(tiling.Tiles(attention) * feature_tiles,
                                   capabilities.busy_threads / 512, 256);
  const Variant variant =
      variants[draft.Choose(static_cast<int>(variants.size()))];
  tiling.queries = int64_t{variant.subgroups} * unit->m;
  // Matrix units may be emulated, so they are counted as no faster.
  tiling.work_per_key = static_cast<double>(
      tiling.queries * (sizes.depth + sizes.pieces * sizes.width + 64));
  return AddTiled(draft, attention, tiling, [&](Shader& shader) {
    shader.UseSubgroups(variant.subgroups, capabilities.matrix_subgroup_size);
    shader.Define("USES_SUBGROUPS", 1);
    shader.Define("USES_COOPERATIVE_MATRIX", 1);
    if (dtype == DType::kBF16) shader.Define("USES_BF16_MATRICES", 1);
    shader.Define("Half", dtype == DType::kF16 ? "float16_t" : "bfloat16_t");
    shader.Define("UNIT_M", unit->m);
    shader.Define("UNIT_N", unit->n);
    shader.Define("UNIT_K", unit->k);
    shader.Define("DEPTH", sizes.depth);
    shader.Define("HELD", sizes.held());
    shader.Define("WIDTH", sizes.width);
    shader.Define("PIECES", sizes.pieces);
    shader.Define("READS_AHEAD", variant.reads_ahead);
  });
}

}  // namespace strida::vulkan::internal
