#include "strida/device/vulkan/kernels/few_rows.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/glsl.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/device/vulkan/kernels/product.h"
#include "strida/device/vulkan/kernels/product_operands.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/device/vulkan/kernels/teams.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {
namespace {

using backend::Op;
using backend::QuantizedMatrix;

// What a thread reads of the matrix at once.
struct Step {
  int64_t depths, columns;
  Run run;  // Of one load.
};

// Nothing if the matrix cannot be read 16 bytes at a time, or if other shaders
// serve better: they split a deep sum, and fill a group from small matrices.
std::optional<Step> StepFor(const ProductJob& job, const Geometry& geometry) {
  constexpr int64_t kDeepest = 1 << 16, kMostDepthsToAColumn = 256;
  constexpr int64_t kFewestColumns = 16, kFewestElements = 1 << 13;
  const int depth_axis = job.first_depth_axis, column_axis = depth_axis - 1;
  if (geometry.depth > kDeepest) return std::nullopt;
  if (job.b.quantized) {
    return Step{QuantizedMatrix::kUnit, 4, {.quad_axis = column_axis}};
  }
  const bool is_worthwhile =
      geometry.columns >= kFewestColumns &&
      Count({geometry.columns, geometry.depth}) >= kFewestElements &&
      geometry.depth / kMostDepthsToAColumn <= geometry.columns;
  if (job.a.SumDType() != DType::kF32 || !(is_worthwhile || job.a_norm)) {
    return std::nullopt;
  }
  const Array& b = job.b.values;
  const int width = static_cast<int>(16 / SizeOf(b.dtype));
  const auto has_runs = [&](int axis) {
    return b.stride(axis) == 1 && job.shape[axis] % width == 0 &&
           b.HasQuads(job.shape, axis, width);
  };
  if (has_runs(depth_axis)) return Step{width, 4, {width, true, depth_axis}};
  if (has_runs(column_axis))
    return Step{32 / width, width, {width, false, column_axis}};
  return std::nullopt;
}

// How many threads share a sum, in one of `matrices` products.
int64_t TeamSizeFor(const Capabilities& capabilities, const Geometry& geometry,
                    const Step& step, int64_t matrices) {
  // Neighbouring threads read 512 bytes of a column, or else 64 of a depth.
  constexpr int64_t kAlongDepth = 32, kAcross = 4, kMostStepsInTurn = 16;
  const int64_t steps = CeilDivide(geometry.depth, step.depths);
  const int64_t across = CeilDivide(geometry.columns, step.columns);
  const int64_t to_fill_device =
      std::min(CeilDivide(capabilities.busy_threads, Count({matrices, across})),
               steps * 4 / capabilities.min_run);
  const int64_t wanted = std::max(
      {to_fill_device, capabilities.group_size / across,
       steps * 4 / capabilities.min_run / kMostStepsInTurn,
       step.run.along_depth && capabilities.has_fast_shared_memory ? kAlongDepth
                                                                   : 1});
  return static_cast<int64_t>(std::bit_floor<uint64_t>(std::min(
      {wanted, steps,
       capabilities.group_size / (step.run.along_depth ? 1 : kAcross)})));
}

// Declares what the shaders need to normalize and round the job's rows.
void DeclarePreparation(Shader& shader, const ProductJob& job, int quad_axis) {
  shader.Define("ROUNDS", job.rounds_a);
  shader.Define("NORMALIZES", job.a_norm.has_value());
  if (!job.a_norm) return;
  shader.Bind("gain", job.a_norm->scale, Access::kRead, quad_axis);
  shader.Parameter("epsilon", DType::kF32,
                   Scalar(job.a_norm->epsilon).BitsAs(DType::kF32));
}

absl::Status AddFewRows(Draft& draft, const ProductJob& job, const Step& step) {
  constexpr int64_t kMostRows = 4;
  constexpr int kSmallGroup = 128, kSharedBytesOfAThread = 68;
  const Geometry geometry(job);
  Capabilities capabilities = draft.capabilities;
  if (capabilities.shared_bytes <
      (capabilities.group_size + 1) * kSharedBytesOfAThread) {
    capabilities.group_size = kSmallGroup;
  }
  const int64_t row_blocks = CeilDivide(geometry.rows, kMostRows);
  const int64_t rows = CeilDivide(geometry.rows, row_blocks);
  const int64_t matrices = Count({geometry.batch, row_blocks});
  const int64_t team_size = TeamSizeFor(capabilities, geometry, step, matrices);
  // The same teams in smaller groups add in the same order.
  if (capabilities.group_size > kSmallGroup && team_size * 4 <= kSmallGroup &&
      draft.Choose(2) == 1) {
    capabilities.group_size = kSmallGroup;
  }

  const auto& quantized = job.b.quantized;
  Shader shader(quantized ? "few_rows_quantized" : "few_rows_float",
                capabilities, job.shape);
  shader.Define("ROWS", rows);
  shader.Define("STEP", step.depths);
  shader.Define("IS_RAGGED", geometry.depth % step.depths != 0);
  if (!quantized) {
    shader.Define("COLUMNS", step.columns);
  } else if (job.rounds_a && capabilities.integer_dots &&
             !quantized->matrix.format.levels) {
    shader.Define("USES_INTEGER_DOTS", 1);
  }
  const int depth_axis = job.first_depth_axis;
  const bool quads =
      geometry.depth % 4 == 0 && job.a.values.HasQuads(job.shape, depth_axis);
  const Run left = quads ? Run{4, true, depth_axis} : Run{};
  BindFactor(shader, "a", job.a, left);
  BindFactor(shader, "b", job.b, step.run);
  Declare(shader, job, geometry, std::nullopt);
  DeclarePreparation(shader, job, left.quad_axis);
  const int64_t column_blocks = DeclareTeams(
      shader, capabilities, CeilDivide(geometry.columns, step.columns),
      team_size, /*adjacent=*/step.run.along_depth);
  shader.Divisor("row_blocks", row_blocks);
  shader.Divisor("column_blocks", column_blocks);
  const int64_t bits = quantized ? quantized->matrix.format.bits
                                 : 8 * SizeOf(job.b.values.dtype);
  return std::move(shader).Finish(
      draft.recipe, Count({matrices, column_blocks}),
      Work(job, static_cast<double>(Count({matrices, geometry.columns})),
           static_cast<double>(geometry.depth) *
               (kMemoryWork * static_cast<double>(bits) / 32 +
                static_cast<double>(rows))));
}

// The plain way: the rows are normalized and rounded into scratch memory.
absl::Status AddPreparedApart(Draft& draft, ProductJob job) {
  const Geometry geometry(job);
  Dims shape = job.shape;
  shape[job.first_column_axis] = 1;
  Shader shader("few_rows_prepare", draft.capabilities, shape);
  if (job.a_norm) {
    const Array squares = ScratchArray(draft.recipe, DType::kF32,
                                       Dims(shape.begin(), shape.end() - 1));
    STRIDA_RETURN_IF_ERROR(AddPasses(
        draft, ReduceJob{shape,
                         1,
                         backend::Reduction::kSum,
                         {{{Op::kInput, DType::kF32},
                           {Op::kMultiply, DType::kF32, {0, 0}}},
                          {1}},
                         {job.a.values},
                         {Passing(Op::kProduct, DType::kF32), {}, squares}}));
    shader.Bind("squares", squares, Access::kRead);
  }
  shader.DefineCast("WIDEN", job.a.values.dtype, DType::kF32);
  shader.Bind("a", job.a.values, Access::kRead);
  shader.Index("row", AxisRange(0, job.first_column_axis));
  shader.Index("depth", geometry.depth_axes);
  DeclarePreparation(shader, job, Shader::kNoQuads);
  job.a.values = ScratchArray(draft.recipe, DType::kF32, shape);
  job.a.values.strides[job.first_column_axis] = 0;
  shader.Bind("result", job.a.values, Access::kWrite);
  const int64_t count = Count(shape);
  STRIDA_RETURN_IF_ERROR(std::move(shader).Finish(
      draft.recipe, CeilDivide(count, draft.capabilities.group_size),
      static_cast<double>(count) * kMemoryWork * 8));
  job.a_norm.reset();
  job.rounds_a = false;
  return AddPasses(draft, job);
}

// The product of the transposes, which gives the same output.
ProductJob Transposed(ProductJob job) {
  const auto transpose = [&](Dims& dims) {
    std::swap(dims[job.first_row_axis], dims[job.first_column_axis]);
  };
  std::swap(job.a, job.b);
  transpose(job.shape);
  for (Array* array : {&job.a.values, &job.b.values, &job.destination.output}) {
    transpose(array->strides);
  }
  for (Array& input : job.destination.inputs) transpose(input.strides);
  return job;
}

}  // namespace

std::optional<absl::Status> TryFewRows(Draft& draft, const ProductJob& job) {
  const Geometry geometry(job);
  // A convolution has more axes.
  if (geometry.column_axes.size() != 1) return std::nullopt;
  if (geometry.rows > kFewRows) {
    if (geometry.columns > kFewRows || job.b.quantized) return std::nullopt;
    return TryFewRows(draft, Transposed(job));
  }
  const std::optional<Step> step = StepFor(job, geometry);
  if (step && draft.capabilities.quads &&
      draft.Take(job.b.quantized ? FastPath::kQuantizedVectors
                                 : FastPath::kFloatVectors)) {
    return AddFewRows(draft, job, *step);
  }
  if (job.a_norm || job.rounds_a) return AddPreparedApart(draft, job);
  return std::nullopt;
}

}  // namespace strida::vulkan::internal
