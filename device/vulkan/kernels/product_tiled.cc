#include "strida/device/vulkan/kernels/product_tiled.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/glsl.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/device/vulkan/kernels/product.h"
#include "strida/device/vulkan/kernels/product_operands.h"
#include "strida/device/vulkan/kernels/product_staging.h"
#include "strida/device/vulkan/kernels/product_tile.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/tensor/backend/block_format.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {
namespace {

using backend::Op;
using backend::QuantizedMatrix;

constexpr int64_t kUnit = QuantizedMatrix::kUnit;

// Whether every level less its zero point is an i8.
bool FitsBytes(const QuantizedMatrix& matrix) {
  const BlockFormat& format = matrix.format;
  if (matrix.has_zero_points) return false;
  if (format.levels) return format.zero_point == 0;
  return format.zero_point <= 128 &&
         (1 << format.bits) - format.zero_point <= 128;
}

// How many units all the rows of `a` have.
int64_t UnitsOfRows(const Geometry& geometry) {
  return Count(
      {geometry.batch, geometry.rows, QuantizedMatrix::Units(geometry.depth)});
}

// The fast ways that the device has for the job, the likely fastest first.
std::vector<std::pair<FastPath, Method>> FastMethods(
    const ProductJob& job, const Capabilities& capabilities) {
  std::vector<std::pair<FastPath, Method>> methods;
  const auto& quantized = job.b.quantized;
  const auto on_units = [&](FastPath path, DType element, int parts = 0) {
    for (const MatrixUnit& unit : capabilities.matrix_units) {
      // A fragment may not span two scales.
      if (unit.a == element && unit.b == element &&
          (!quantized ||
           unit.k <= std::min(quantized->matrix.format.block, kUnit))) {
        methods.emplace_back(path, Method{element, unit, parts});
      }
    }
  };
  const auto by_dots = [&](FastPath path, int parts = 0) {
    if (!capabilities.integer_dots) return;
    methods.emplace_back(path, Method{DType::kI8, std::nullopt, parts});
  };
  const DType a = job.a.values.dtype, b = job.b.values.dtype;
  if (quantized) {
    // The parts of `a` must not be mostly padding, or past what every device
    // can allocate.
    const Geometry geometry(job);
    if (geometry.depth < kUnit || UnitsOfRows(geometry) > (1 << 28) / kUnit) {
      return methods;
    }
    const bool in_bytes = job.rounds_a && FitsBytes(quantized->matrix);
    if (in_bytes) on_units(FastPath::kRoundedMatrices, DType::kI8, 1);
    on_units(FastPath::kQuantizedMatrices, DType::kF16,
             job.rounds_a || a != DType::kF32 ? 1 : 2);
    if (in_bytes) by_dots(FastPath::kRoundedDots, 1);
  } else if (SizeOf(a) == 1) {
    on_units(FastPath::kByteMatrices, DType::kI8);
    by_dots(FastPath::kIntegerDots);
  } else if (a == b && IsNarrowFloat(a)) {
    on_units(
        a == DType::kF16 ? FastPath::kF16Matrices : FastPath::kBF16Matrices, a);
  }
  return methods;
}

Method TakeMethod(Draft& draft, const ProductJob& job) {
  const Capabilities& capabilities = draft.capabilities;
  for (const auto& [path, fast] : FastMethods(job, capabilities)) {
    const Method method = WithGathers(fast, job, capabilities);
    if (!ChooseTiles(Geometry(job), method, capabilities).empty() &&
        draft.Take(path)) {
      return method;
    }
  }
  return {job.a.SumDType()};
}

// What product_parts.comp makes of `a`.
struct Parts {
  void Bind(Shader& shader, Access access) const {
    shader.Bind("parts", words, access);
    if (scales) shader.Bind("part_scales", *scales, access);
  }

  Array words;
  std::optional<Array> scales;  // Unless the words are f32.
};

absl::StatusOr<Parts> AddParts(Draft& draft, const ProductJob& job,
                               const Method& method) {
  const Geometry geometry(job);
  const int64_t units = UnitsOfRows(geometry);
  const auto scratch = [&](int64_t words_of_unit) {
    return ScratchArray(draft.recipe, DType::kU32, {units, words_of_unit})
        .Flat();
  };
  Parts parts = {
      scratch(kUnit * std::max(method.parts, 1) / method.per_word())};
  if (method.packs()) parts.scales = scratch(4);

  Shader shader("product_parts", draft.capabilities, job.shape);
  shader.Define("ROUNDS", job.rounds_a);
  shader.Define("PARTS", method.parts);
  shader.Define("PER_WORD", method.per_word());
  shader.Define("BLOCKS_IN_UNIT",
                job.b.quantized->matrix.format.block < kUnit ? 2 : 1);
  const bool quads = draft.capabilities.quads &&
                     HasRuns(job.a.values, job.shape, geometry.depth_axes, 4);
  BindFactor(shader, "a", job.a,
             quads ? Run{4, true, job.first_depth_axis} : Run{});
  parts.Bind(shader, Access::kWrite);
  shader.Parameter("unit_count", QuantizedMatrix::Units(geometry.depth));
  shader.Index("batch", geometry.batch_axes);
  shader.Index("row", geometry.row_axes);
  shader.Index("depth", geometry.depth_axes);
  STRIDA_RETURN_IF_ERROR(std::move(shader).Finish(
      draft.recipe, CeilDivide(units, draft.capabilities.group_size),
      static_cast<double>(units) * kUnit * 2 * kMemoryWork));
  return parts;
}

// The job whose `a` is `rounded`: f32 rows that are padded to whole units.
ProductJob WithRounded(ProductJob job, const Array& rounded) {
  Dims shape = job.shape;
  shape[job.first_column_axis] = 1;
  shape.back() = QuantizedMatrix::Units(shape.back()) * kUnit;
  job.a.values = {rounded.source, DType::kF32, DenseStrides(shape)};
  job.a.values.strides[job.first_column_axis] = 0;
  job.rounds_a = false;
  return job;
}

// Whether the epilogue can take four columns at once.
bool FinishesQuads(const ProductJob& job, const Geometry& geometry) {
  const auto has_quads = [&](const Array& array) {
    return HasRuns(array, job.shape, geometry.column_axes, 4);
  };
  return job.shape[job.first_depth_axis - 1] > 1 &&
         has_quads(job.destination.output) &&
         absl::c_all_of(job.destination.inputs, has_quads);
}

void DefineTile(Shader& shader, const Tile& tile, const Method& method,
                DType sum, const Capabilities& capabilities) {
  shader.Define("TILE_M", tile.rows);
  shader.Define("TILE_N", tile.columns);
  shader.Define("TILE_K", tile.depth);
  shader.Define("BLOCK_M", tile.block_rows);
  shader.Define("BLOCK_N", tile.block_columns);
  shader.Define("STAGES", tile.stages);
  shader.Define("PADDING", Tile::kPadding);
  const bool is_bytes = method.element == DType::kI8;
  if (!method.unit) {
    if (is_bytes) shader.Define("USES_INTEGER_DOTS", 1);
    shader.Define("SUMS_FLOATS", IsFloat(sum));
    shader.UseGroupsOf(tile.threads);
    return;
  }
  const bool is_bf16 = method.element == DType::kBF16;
  shader.Define("USES_COOPERATIVE_MATRIX", 1);
  if (is_bytes) shader.Define("USES_BYTE_MATRICES", 1);
  if (is_bf16) shader.Define("USES_BF16_MATRICES", 1);
  shader.Define("Element", is_bytes  ? "int8_t"
                           : is_bf16 ? "bfloat16_t"
                                     : "float16_t");
  shader.Define("Product", is_bytes ? "int" : "float");
  shader.Define("SUM_FROM_BITS(bits)", FromBits(sum, "bits"));
  shader.Define("UNIT_M", method.unit->m);
  shader.Define("UNIT_N", method.unit->n);
  shader.Define("UNIT_K", method.unit->k);
  shader.UseSubgroups(tile.blocks(), capabilities.matrix_subgroup_size);
}

// Adds up the `partial` sums, which are [splits, all the others].
absl::Status AddSplits(Draft& draft, const ProductJob& job, Array partial,
                       int64_t splits) {
  Dims sums(job.shape.begin(), job.shape.begin() + job.first_depth_axis);
  partial.strides = DenseStrides(sums);
  partial.strides.push_back(Count(sums));
  sums.push_back(splits);
  return AddPasses(draft, ReduceJob{sums,
                                    1,
                                    backend::Reduction::kSum,
                                    Passing(Op::kInput, partial.dtype),
                                    {partial},
                                    job.destination});
}

absl::Status AddTiles(Draft& draft, const ProductJob& job, const Method& method,
                      const std::optional<Parts>& parts) {
  const Capabilities& capabilities = draft.capabilities;
  const Geometry geometry(job);
  const std::vector<Tile> tiles = ChooseTiles(geometry, method, capabilities);
  const Tile& tile = tiles[draft.Choose(static_cast<int>(tiles.size()))];
  const int64_t split_depth = SplitDepth(geometry, tiles, capabilities);
  const int64_t splits = CeilDivide(geometry.depth, split_depth);
  const DType sum = job.a.SumDType();
  std::optional<Array> partial;
  if (splits > 1) {
    partial =
        ScratchArray(draft.recipe, sum,
                     {splits, geometry.batch, geometry.rows, geometry.columns});
  }

  Shader shader(method.unit ? "product_cooperative" : "product_tiles",
                capabilities, job.shape);
  const int run = std::min(tile.block_columns, 4);
  shader.Define("RUN", run);
  DefineTile(shader, tile, method, sum, capabilities);
  if (parts) parts->Bind(shader, Access::kRead);
  BindStaged(shader, job, method, tile, capabilities);
  Declare(shader, job, geometry, partial,
          capabilities.quads && !partial && run == 4 &&
              FinishesQuads(job, geometry));
  shader.Parameter("split_depth", split_depth);
  const int64_t groups = tile.Count(geometry) * splits;
  const double speed = method.unit && method.parts == 0 ? 4 : 1;
  STRIDA_RETURN_IF_ERROR(std::move(shader).Finish(
      draft.recipe, groups,
      Work(job, static_cast<double>(groups) * tile.rows * tile.columns,
           static_cast<double>(split_depth) / speed)));
  return partial ? AddSplits(draft, job, *partial, splits) : absl::OkStatus();
}

}  // namespace

absl::Status AddTiled(Draft& draft, const ProductJob& job) {
  const Method method = TakeMethod(draft, job);
  if (method.parts == 0 && !job.rounds_a) {
    return AddTiles(draft, job, method, std::nullopt);
  }
  STRIDA_ASSIGN_OR_RETURN(const Parts parts, AddParts(draft, job, method));
  if (method.parts > 0) return AddTiles(draft, job, method, parts);
  return AddTiles(draft, WithRounded(job, parts.words), method, std::nullopt);
}

}  // namespace strida::vulkan::internal
