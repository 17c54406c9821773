#include "strida/device/vulkan/kernels/product.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/glsl.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/device/vulkan/kernels/product_operands.h"
#include "strida/device/vulkan/kernels/product_tile.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/device/vulkan/kernels/teams.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {
namespace {

using backend::Op;
using backend::QuantizedMatrix;

// What product_quantized.comp takes. A tile of 16 rows serves more rows better,
// and tiles split a sum that is too deep for one group.
constexpr int64_t kFewRows = 8, kDeepestUnsplit = 1 << 16;

// The job's four indices: their axes, and how many values each has.
struct Geometry : ProductSize {
  explicit Geometry(const ProductJob& job)
      : ProductSize{},
        batch_axes(AxisRange(0, job.first_row_axis)),
        row_axes(AxisRange(job.first_row_axis, job.first_column_axis)),
        column_axes(AxisRange(job.first_column_axis, job.first_depth_axis)),
        depth_axes(AxisRange(job.first_depth_axis,
                             static_cast<int64_t>(job.shape.size()))) {
    batch = Count(job.shape, batch_axes);
    rows = Count(job.shape, row_axes);
    columns = Count(job.shape, column_axes);
    depth = Count(job.shape, depth_axes);
  }

  Dims batch_axes, row_axes, column_axes, depth_axes;
};

// Binds an operand, of whose tile's sides one is `extent` along `axes`, and
// tells product_staging.glsl how to read it.
void BindStaged(Shader& shader, std::string_view name, const Factor& factor,
                const ProductJob& job, const Dims& axes, const Tile& tile,
                int extent, bool allows_quads) {
  const int width = tile.uses_matrix_units ? 8 : 4;
  const bool fills_tile = extent * tile.depth % (width * tile.threads) == 0;
  const Array& array = factor.values;
  const int axis = array.FastestAxis(job.shape);
  const bool depth_is_fast = axis >= job.first_depth_axis;
  shader.Define(absl::AsciiStrToUpper(name) + "_DEPTH_IS_FAST",
                depth_is_fast ? "true" : "false");
  if (factor.quantized) {
    BindFactor(shader, name, factor,
               {.width = fills_tile ? width : 1, .along_depth = true});
    return;
  }
  // A quad must be neighbouring values of one index.
  const int64_t end = depth_is_fast ? job.shape.size() : axes.back() + 1;
  const bool quads = allows_quads && axis >= axes.front() &&
                     Count(job.shape, AxisRange(axis + 1, end)) == 1 &&
                     job.shape[axis] % width == 0 &&
                     array.HasQuads(job.shape, axis, width) && fills_tile;
  BindFactor(
      shader, name, factor,
      {quads ? width : 1, depth_is_fast, quads ? axis : Shader::kNoQuads});
}

// Whether the epilogue can take four columns at once.
bool FinishesQuads(const ProductJob& job) {
  const int axis = job.first_depth_axis - 1;
  const auto has_quads = [&](const Array& array) {
    return array.HasQuads(job.shape, axis);
  };
  return job.shape[axis] % 4 == 0 && has_quads(job.destination.output) &&
         absl::c_all_of(job.destination.inputs, has_quads);
}

// Declares what product.glsl needs, after `a` and `b` are bound. The sums go to
// `partial` if there is one.
void Declare(Shader& shader, const ProductJob& job, const Geometry& geometry,
             const std::optional<Array>& partial, bool finishes_quads = false) {
  const DType sum = job.a.SumDType();
  shader.Define("Sum", GlslType(sum));
  std::vector<std::string> names;
  int64_t padding_offset = 0;
  for (const ProductJob::PaddedAxis& axis : job.padded_axes) {
    names.push_back(absl::StrCat("space", names.size()));
    shader.Track(names.back(), axis.steps);
    shader.Parameter(names.back() + "_padding", axis.padding);
    shader.Parameter(names.back() + "_size", axis.size);
    shader.CheckCount(
        std::max(axis.padding, Array{.strides = axis.steps}.Span(job.shape)));
    padding_offset += axis.padding * axis.stride;
  }
  shader.DefineList("SPATIAL_AXES", names);
  shader.Parameter("padding_offset", padding_offset);
  shader.Index("depth", geometry.depth_axes);
  shader.Define("IS_PARTIAL", partial.has_value());
  shader.Define("FINISHES_QUADS", finishes_quads);
  if (partial) {
    shader.Bind("partial", partial->Flat(), Access::kWrite);
  } else {
    shader.AddEpilogue(
        job.destination.epilogue, job.destination.inputs, sum,
        job.destination.output,
        finishes_quads ? job.first_depth_axis - 1 : Shader::kNoQuads);
  }
  shader.Index("batch", geometry.batch_axes);
  shader.Index("row", geometry.row_axes);
  shader.Index("column", geometry.column_axes);
}

double Work(const ProductJob& job, double sums, double depth) {
  const double rate = SizeOf(job.a.SumDType()) == 8 ? 32 : 1;
  return sums *
         (depth * rate + kMemoryWork + ProgramWork(job.destination.epilogue));
}

absl::Status AddTiled(Draft& draft, const ProductJob& job,
                      const Geometry& geometry) {
  const Capabilities& capabilities = draft.capabilities;
  const DType sum = job.a.SumDType();
  const bool is_half =
      job.a.values.dtype == DType::kF16 && job.b.values.dtype == DType::kF16;
  const Tile tile =
      ChooseTile(geometry, is_half ? DType::kF16 : sum, capabilities);
  const int64_t split_depth = SplitDepth(geometry, tile, capabilities);
  const int64_t splits = CeilDivide(geometry.depth, split_depth);
  Dims sums(job.shape.begin(), job.shape.begin() + job.first_depth_axis);
  std::optional<Array> partial;
  if (splits > 1) {
    partial = ScratchArray(draft.recipe, sum, {splits, Count(sums)});
  }

  Shader shader(
      tile.uses_matrix_units ? "product_cooperative" : "product_tiles",
      capabilities, job.shape);
  const int run = std::min(tile.block_columns, 4);
  shader.Define("TILE_M", tile.rows);
  shader.Define("TILE_N", tile.columns);
  shader.Define("TILE_K", tile.depth);
  shader.Define("BLOCK_M", tile.block_rows);
  shader.Define("BLOCK_N", tile.block_columns);
  shader.Define("STAGES", tile.stages);
  shader.Define("RUN", run);
  if (tile.uses_matrix_units) {
    shader.Define("USES_COOPERATIVE_MATRIX", 1);
    shader.Define("PADDING", Tile::kMatrixPadding);
    shader.Define("FRAGMENT", capabilities.fragment_size);
    shader.UseSubgroups(tile.blocks(), capabilities.fragment_subgroup_size);
  } else {
    shader.Define("PADDING", Tile::kPadding);
    shader.UseGroupsOf(tile.threads);
  }
  BindStaged(shader, "a", job.a, job, geometry.row_axes, tile, tile.rows,
             capabilities.quads);
  BindStaged(shader, "b", job.b, job, geometry.column_axes, tile, tile.columns,
             capabilities.quads && job.padded_axes.empty());
  Declare(shader, job, geometry, partial,
          capabilities.quads && !partial && run == 4 && FinishesQuads(job));
  shader.Parameter("split_depth", split_depth);
  const int64_t groups = tile.Count(geometry) * splits;
  STRIDA_RETURN_IF_ERROR(std::move(shader).Finish(
      draft.recipe, groups,
      Work(job, static_cast<double>(groups) * tile.rows * tile.columns,
           static_cast<double>(split_depth) /
               (tile.uses_matrix_units ? 4 : 1))));
  if (!partial) return absl::OkStatus();

  partial->strides = DenseStrides(sums);
  partial->strides.push_back(Count(sums));
  sums.push_back(splits);
  return AddPasses(draft, ReduceJob{sums,
                                    1,
                                    backend::Reduction::kSum,
                                    Passing(Op::kInput, sum),
                                    {*partial},
                                    job.destination});
}

absl::Status AddDirect(Draft& draft, const ProductJob& job,
                       const Geometry& geometry) {
  Shader shader("product_direct", draft.capabilities, job.shape);
  BindFactor(shader, "a", job.a, {});
  BindFactor(shader, "b", job.b, {});
  Declare(shader, job, geometry, std::nullopt);
  const int64_t sums = geometry.batch * geometry.rows * geometry.columns;
  return std::move(shader).Finish(
      draft.recipe, CeilDivide(sums, draft.capabilities.group_size),
      Work(job, static_cast<double>(sums),
           static_cast<double>(geometry.depth)) *
          kMemoryWork);
}

absl::Status AddFewRows(Draft& draft, const ProductJob& job,
                        const Geometry& geometry) {
  constexpr int64_t kMostRows = 4, kMostUnitsInTurn = 64;
  const Capabilities& capabilities = draft.capabilities;
  const int64_t rows =
      CeilDivide(geometry.rows, CeilDivide(geometry.rows, kMostRows));
  const int64_t columns = capabilities.quads ? 4 : 1;
  const int64_t teams = Count({geometry.batch, CeilDivide(geometry.rows, rows),
                               CeilDivide(geometry.columns, columns)});
  // Neighbouring threads are of neighbouring teams, and read a whole panel.
  const int64_t units = QuantizedMatrix::Units(geometry.depth);
  const auto team_size = static_cast<int64_t>(std::bit_floor<uint64_t>(std::min(
      {std::max(CeilDivide(capabilities.busy_threads, teams),
                units / kMostUnitsInTurn),
       units, capabilities.group_size * columns / QuantizedMatrix::kPanel})));

  Shader shader("product_quantized", capabilities, job.shape);
  shader.Define("ROWS", rows);
  const int depth_axis = job.first_depth_axis;
  const bool quads = capabilities.quads && geometry.depth % 4 == 0 &&
                     job.a.values.HasQuads(job.shape, depth_axis);
  BindFactor(shader, "a", job.a, quads ? Run{4, true, depth_axis} : Run{});
  BindFactor(shader, "b", job.b,
             {.quad_axis = columns == 4 ? depth_axis - 1 : Shader::kNoQuads});
  Declare(shader, job, geometry, std::nullopt);
  const int64_t groups =
      DeclareTeams(shader, capabilities, teams, team_size, /*adjacent=*/false);
  return std::move(shader).Finish(
      draft.recipe, groups,
      Work(job, static_cast<double>(teams * columns),
           static_cast<double>(geometry.depth) *
               (kMemoryWork / 4 + static_cast<double>(rows))));
}

// A product with a vector reads its matrix once, as a reduction does.
absl::Status AddAsReduction(Draft& draft, const ProductJob& job) {
  const DType sum = job.a.SumDType();
  ReduceJob reduction{
      .shape = job.shape,
      .num_reduced = static_cast<int>(job.shape.size()) - job.first_depth_axis,
      .reduction = backend::Reduction::kSum,
      .destination = job.destination};
  const auto add = [&](const backend::Instruction& instruction) {
    reduction.program.instructions.push_back(instruction);
    return static_cast<int32_t>(reduction.program.instructions.size() - 1);
  };
  const auto widened = [&](const Array& array) {
    reduction.inputs.push_back(array);
    const int32_t input =
        add({Op::kInput, array.dtype, {}, reduction.inputs.size() - 1});
    return add({Op::kCast, sum, {input}});
  };
  const auto value = [&](const Factor& factor) {
    const int32_t stored = widened(factor.values);
    return factor.zero
               ? add({Op::kSubtract, sum, {stored, widened(*factor.zero)}})
               : stored;
  };
  reduction.program.results = {
      add({Op::kMultiply, sum, {value(job.a), value(job.b)}})};
  return AddPasses(draft, std::move(reduction));
}

}  // namespace

absl::Status AddPasses(Draft& draft, const ProductJob& job) {
  const Geometry geometry(job);
  if (job.b.quantized) {
    return geometry.rows <= kFewRows && geometry.depth <= kDeepestUnsplit
               ? AddFewRows(draft, job, geometry)
               : AddTiled(draft, job, geometry);
  }
  const bool is_thin = std::min(geometry.rows, geometry.columns) == 1 ||
                       geometry.rows * geometry.columns <= 64;
  if (is_thin && job.padded_axes.empty()) return AddAsReduction(draft, job);
  if (!job.padded_axes.empty() && geometry.rows <= 4 &&
      geometry.depth <= 1024) {
    return AddDirect(draft, job, geometry);
  }
  return AddTiled(draft, job, geometry);
}

}  // namespace strida::vulkan::internal
