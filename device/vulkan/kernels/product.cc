#include "strida/device/vulkan/kernels/product.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/few_rows.h"
#include "strida/device/vulkan/kernels/glsl.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/device/vulkan/kernels/product_operands.h"
#include "strida/device/vulkan/kernels/product_tile.h"
#include "strida/device/vulkan/kernels/product_tiled.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace strida::vulkan::internal {
namespace {

using backend::Op;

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

Geometry::Geometry(const ProductJob& job)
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

void Declare(Shader& shader, const ProductJob& job, const Geometry& geometry,
             const std::optional<Array>& partial, bool finishes_quads) {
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

absl::Status AddPasses(Draft& draft, const ProductJob& job) {
  if (auto added = TryFewRows(draft, job)) return *std::move(added);
  const Geometry geometry(job);
  if (job.b.quantized) return AddTiled(draft, job);
  const bool is_thin = std::min(geometry.rows, geometry.columns) == 1 ||
                       geometry.rows * geometry.columns <= 64;
  if (is_thin && job.padded_axes.empty()) return AddAsReduction(draft, job);
  if (!job.padded_axes.empty() && geometry.rows <= 4 &&
      geometry.depth <= 1024) {
    return AddDirect(draft, job, geometry);
  }
  return AddTiled(draft, job);
}

}  // namespace strida::vulkan::internal
