#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/glsl.h"
#include "strida/device/vulkan/kernels/kernels.h"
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
using backend::Reduction;

// The most elements that a thread folds one after another, which bounds a float
// sum's error.
constexpr int64_t kMaxRun = 128;

// How a pass shares out its elements.
struct Division {
  bool adjacent;  // Whether the reduced axes are the fast ones.
  bool quads;
  int64_t team_size, chunk_length, chunks;
  int loads;  // How many of each input a thread has under way.
};

Division Divide(const ReduceJob& job, const Capabilities& capabilities,
                bool resumes) {
  const int rank = static_cast<int>(job.shape.size());
  const int num_kept = rank - job.num_reduced;
  const int64_t kept = Count(job.shape, AxisRange(0, num_kept));
  Division division{.adjacent = true};
  int64_t largest = 0;
  for (const Array& input : job.inputs) {
    if (input.source.kind == Source::Kind::kPosition) continue;
    if (input.Span(job.shape) <= largest) continue;
    largest = input.Span(job.shape);
    division.adjacent = kept == 1 || input.FastestAxis(job.shape) >= num_kept;
  }
  // Rows of partial results would be a new layout class for every few sizes.
  division.quads = capabilities.quads && division.adjacent && !resumes &&
                   job.shape.back() >= 4 && ProgramWork(job.program) <= 64 &&
                   absl::c_all_of(job.inputs, [&](const Array& input) {
                     return input.HasQuads(job.shape, rank - 1);
                   });
  const int64_t width = division.quads ? 4 : 1;
  Dims loads_shape = job.shape;
  loads_shape.back() = CeilDivide(job.shape.back(), width);
  const int64_t loads = Count(loads_shape, AxisRange(num_kept, rank));
  division.team_size = TeamSize(capabilities, kept, loads, division.adjacent);
  // Where shared memory is slow, a further pass is better off with more values
  // than this one with barriers.
  constexpr int64_t kSmallTeam = 8;
  const bool needs_passes = loads * width > division.team_size * kMaxRun;
  if (!capabilities.has_fast_shared_memory && division.adjacent &&
      needs_passes) {
    division.team_size = std::min(division.team_size, kSmallTeam);
  }
  const bool is_light =
      ProgramWork(job.program) <= 16 && job.inputs.size() <= 4;
  division.loads =
      capabilities.unrolls && is_light ? (division.quads ? 4 : 8) : 1;
  // Shorter runs fill more of the device, but are not worth a pass when small.
  const int64_t run = std::clamp(Count(loads_shape) / capabilities.busy_threads,
                                 kMaxRun / 8, kMaxRun / width);
  const int64_t longest = std::max(run, 2 * capabilities.min_run);
  division.chunk_length =
      division.team_size * std::min(longest * width, kMaxRun);
  division.chunks = CeilDivide(loads * width, division.chunk_length);
  return division;
}

// `indices` are those that an earlier pass found for the job's values.
absl::Status AddReducePasses(Draft& draft, ReduceJob job, bool resumes,
                             const std::optional<Array>& indices) {
  const int rank = static_cast<int>(job.shape.size());
  const int num_kept = rank - job.num_reduced;
  const Dims kept_axes = AxisRange(0, num_kept);
  const int64_t kept = Count(job.shape, kept_axes);
  const DType dtype = job.program.instructions[job.program.results[0]].dtype;
  const bool finds_index = job.reduction >= Reduction::kArgMinimum;
  const Division division = Divide(job, draft.capabilities, resumes);
  const bool is_partial = division.chunks > 1;

  Shader shader("reduce", draft.capabilities, job.shape);
  DefineReduction(shader, job.reduction, dtype);
  shader.Define("value_type", GlslType(dtype));
  shader.Define("FINDS_INDEX", finds_index);
  shader.Define("RESUMES", indices.has_value());
  shader.Define("IS_PARTIAL", is_partial);
  shader.Define("USES_QUADS", division.quads);
  shader.Define("LOADS", division.loads);
  const std::vector<std::string> names = shader.BindInputs(
      "input", job.inputs, division.quads ? rank - 1 : Shader::kNoQuads);
  shader.DefineList("INPUTS", names);
  shader.AddProgram("run_program", job.program, names, {"value"});
  if (indices) {
    shader.Bind("earlier_index", *indices, Access::kRead);
  } else if (finds_index) {
    Dims numbers = DenseStrides(job.shape);
    std::fill_n(numbers.begin(), num_kept, 0);
    shader.Track("number", numbers);
  }
  if (division.quads) {
    shader.TrackAxis("place", rank - 1);
    shader.Parameter("row_length", job.shape.back());
  }
  shader.Index("reduced", AxisRange(num_kept, rank), division.quads ? 4 : 1);

  Dims partial_shape(job.shape.begin(), job.shape.begin() + num_kept);
  partial_shape.push_back(division.chunks);
  std::optional<Array> partial, partial_index;
  if (is_partial) {
    partial = ScratchArray(draft.recipe, dtype, partial_shape);
    shader.Bind("partial", partial->Flat(), Access::kWrite);
    if (finds_index) {
      partial_index = ScratchArray(draft.recipe, DType::kU32, partial_shape);
      shader.Bind("partial_index", partial_index->Flat(), Access::kWrite);
    }
  } else if (finds_index) {
    shader.Bind("result", job.destination.output, Access::kWrite);
  } else {
    shader.AddEpilogue(job.destination.epilogue, job.destination.inputs, dtype,
                       job.destination.output);
  }
  shader.Index("kept", kept_axes);
  shader.Parameter("chunks", division.chunks);
  shader.Parameter("chunk_length", division.chunk_length);
  shader.Parameter("chunk_is_fast", division.adjacent);
  shader.Divisor("fast_count", division.adjacent ? division.chunks : kept);
  const int64_t groups =
      DeclareTeams(shader, draft.capabilities, Count(partial_shape),
                   division.team_size, division.adjacent);
  const double work = static_cast<double>(Count(job.shape)) *
                      (ProgramWork(job.program) +
                       kMemoryWork * static_cast<double>(names.size() + 1));
  STRIDA_RETURN_IF_ERROR(std::move(shader).Finish(draft.recipe, groups, work));
  if (!is_partial) return absl::OkStatus();

  job.shape = partial_shape;
  job.num_reduced = 1;
  job.program = Passing(Op::kInput, dtype);
  job.inputs = {*partial};
  return AddReducePasses(draft, std::move(job), true, partial_index);
}

}  // namespace

absl::Status AddPasses(Draft& draft, ReduceJob job) {
  return AddReducePasses(draft, std::move(job), false, std::nullopt);
}

absl::Status AddPasses(Draft& draft, const backend::ReduceKernel& kernel) {
  const int output = static_cast<int>(kernel.inputs.size());
  return AddPasses(
      draft, ReduceJob{kernel.shape,
                       kernel.num_reduced,
                       kernel.reduction,
                       kernel.program,
                       InputArrays(0, kernel.program, kernel.inputs),
                       {.epilogue = Passing(Op::kProduct, kernel.output.dtype),
                        .output = OperandArray(output, kernel.output)}});
}

}  // namespace strida::vulkan::internal
