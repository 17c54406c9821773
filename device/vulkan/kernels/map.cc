#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/glsl.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {
namespace {

constexpr int kTile = 32;

struct MapJob {
  int last_axis() const { return static_cast<int>(shape.size()) - 1; }
  double work() const {
    const auto operands = static_cast<double>(inputs.size() + outputs.size());
    return static_cast<double>(Count(shape)) *
           (ProgramWork(program) + kMemoryWork * operands);
  }

  Dims shape;
  const backend::Program& program;
  std::vector<Array> inputs;
  std::vector<Array> outputs;
};

// Binds the operands and defines run_program(). Returns the inputs' names.
std::vector<std::string> Declare(Shader& shader, const MapJob& job,
                                 int quad_axis = Shader::kNoQuads) {
  std::vector<std::string> inputs =
      shader.BindInputs("input", job.inputs, quad_axis);
  std::vector<std::string> outputs;
  for (const Array& output : job.outputs) {
    outputs.push_back(absl::StrCat("output", outputs.size()));
    shader.Bind(outputs.back(), output, Access::kWrite, quad_axis);
  }
  shader.DefineList("INPUTS", inputs);
  shader.DefineList("OUTPUTS", outputs);
  shader.AddProgram("run_program", job.program, inputs, outputs);
  return inputs;
}

absl::Status AddPlain(Draft& draft, const MapJob& job) {
  Shader shader("map", draft.capabilities, job.shape);
  Declare(shader, job);
  shader.Index("element", AxisRange(0, job.last_axis() + 1));
  return std::move(shader).Finish(
      draft.recipe, CeilDivide(Count(job.shape), draft.capabilities.group_size),
      job.work());
}

bool SuitsQuads(const MapJob& job) {
  // A heavier program does not wait for memory, and is slow to compile 4 times.
  constexpr double kMaxWork = 64;
  const int axis = job.last_axis();
  const auto has_quads = [&](const Array& array) {
    return array.HasQuads(job.shape, axis);
  };
  return axis >= 0 && job.shape[axis] >= 4 &&
         ProgramWork(job.program) <= kMaxWork &&
         absl::c_all_of(job.inputs, has_quads) &&
         absl::c_all_of(job.outputs, has_quads);
}

absl::Status AddQuads(Draft& draft, const MapJob& job) {
  const int axis = job.last_axis();
  Shader shader("map_quads", draft.capabilities, job.shape);
  Declare(shader, job, axis);
  shader.TrackAxis("place", axis);
  shader.Parameter("row_length", job.shape[axis]);
  shader.Index("element", AxisRange(0, axis + 1), /*padding=*/4);
  Dims quads = job.shape;
  quads[axis] = CeilDivide(quads[axis], 4);
  return std::move(shader).Finish(
      draft.recipe, CeilDivide(Count(quads), draft.capabilities.group_size),
      job.work());
}

// The axis other than the last along which `input` runs fastest, if tiles of
// the two would be mostly full; otherwise -1.
int TransposedAxis(const MapJob& job, const Array& input) {
  const int axis = input.FastestAxis(job.shape);
  const bool is_transposed =
      input.source.kind != Source::Kind::kPosition && axis >= 0 &&
      axis != job.last_axis() && input.stride(job.last_axis()) != 0 &&
      std::min(job.shape[axis], job.shape.back()) >= kTile / 2;
  return is_transposed ? axis : -1;
}

absl::Status AddTiles(Draft& draft, const MapJob& job, int row_axis) {
  Shader shader("map_tiles", draft.capabilities, job.shape);
  const std::vector<std::string> names = Declare(shader, job);
  std::vector<std::string> staged, direct;
  int64_t room = draft.capabilities.shared_bytes / (kTile * (kTile + 1));
  for (int i = 0; i < names.size(); ++i) {
    const int64_t size = std::max<int64_t>(SizeOf(job.inputs[i].dtype), 4);
    const bool stages =
        TransposedAxis(job, job.inputs[i]) == row_axis && size <= room;
    if (stages) room -= size;
    (stages ? staged : direct).push_back(names[i]);
  }
  shader.DefineList("STAGED", staged);
  shader.DefineList("DIRECT", direct);
  shader.Define("TILE", kTile);
  Dims batch = AxisRange(0, job.last_axis());
  batch.erase(batch.begin() + row_axis);
  shader.Index("batch", batch);
  shader.Index("row", {row_axis});
  shader.Index("column", {job.last_axis()});
  return std::move(shader).Finish(draft.recipe,
                                  Count(job.shape, batch) *
                                      CeilDivide(job.shape[row_axis], kTile) *
                                      CeilDivide(job.shape.back(), kTile),
                                  job.work());
}

// The axis to halve so that 32 bits come closer to sufficing, or -1 if they do.
int OversizeAxis(const MapJob& job) {
  // Leaves room for rows padded to whole quads.
  constexpr int64_t kLimit = kMaxElements / 2;
  for (const auto* arrays : {&job.inputs, &job.outputs}) {
    for (const Array& array : *arrays) {
      if (array.Span(job.shape) <= kLimit) continue;
      const Dims axes = AxisRange(0, job.last_axis() + 1);
      const auto reach = [&](int axis) {
        return (job.shape[axis] - 1) * std::abs(array.stride(axis));
      };
      return static_cast<int>(*absl::c_max_element(
          axes, [&](int a, int b) { return reach(a) < reach(b); }));
    }
  }
  return -1;
}

absl::Status AddJob(Draft& draft, MapJob job) {
  if (const int axis = OversizeAxis(job); axis >= 0) {
    // Only positions can be so far apart that this is reached.
    constexpr int kMaxPasses = 1 << 12;
    if (draft.recipe.passes.size() > kMaxPasses) {
      return absl::UnimplementedError(
          "an operand's elements lie too far apart for Vulkan");
    }
    const int64_t extent = job.shape[axis];
    job.shape[axis] = extent < 8 ? extent / 2 : extent / 8 * 4;
    STRIDA_RETURN_IF_ERROR(AddJob(draft, job));
    for (auto* arrays : {&job.inputs, &job.outputs}) {
      for (Array& array : *arrays) {
        array.offset += job.shape[axis] * array.stride(axis);
      }
    }
    job.shape[axis] = extent - job.shape[axis];
    return AddJob(draft, std::move(job));
  }
  for (const Array& input : job.inputs) {
    const int axis = TransposedAxis(job, input);
    if (axis >= 0 && draft.capabilities.has_fast_shared_memory) {
      return AddTiles(draft, job, axis);
    }
  }
  return draft.capabilities.quads && SuitsQuads(job) ? AddQuads(draft, job)
                                                     : AddPlain(draft, job);
}

}  // namespace

absl::Status AddPasses(Draft& draft, const backend::MapKernel& kernel) {
  MapJob job{kernel.shape, kernel.program,
             InputArrays(0, kernel.program, kernel.inputs)};
  int number = static_cast<int>(kernel.inputs.size());
  for (const backend::Operand& output : kernel.outputs) {
    job.outputs.push_back(OperandArray(number++, output));
  }
  return AddJob(draft, std::move(job));
}

}  // namespace strida::vulkan::internal
