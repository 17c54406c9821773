#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/glsl.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/device/vulkan/kernels/teams.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {
namespace {

absl::Status AddScan(Draft& draft, const Dims& shape,
                     backend::Reduction reduction, const Array& input,
                     const Array& output) {
  constexpr int64_t kMaxRun = 64;
  const Capabilities& capabilities = draft.capabilities;
  const int axis = static_cast<int>(shape.size()) - 1;
  const int64_t rows = Count(shape, AxisRange(0, axis));
  const bool adjacent = rows == 1 || input.FastestAxis(shape) == axis;
  const int64_t team = TeamSize(capabilities, rows, shape[axis], adjacent);
  const bool quads = capabilities.quads && shape[axis] % 4 == 0 &&
                     input.source.kind == Source::Kind::kOperand &&
                     input.HasQuads(shape, axis) &&
                     output.HasQuads(shape, axis);
  const int quad_axis = quads ? axis : Shader::kNoQuads;
  const int64_t width = quads ? 4 : 1;
  int64_t run = CeilDivide(shape[axis], team * width) * width;
  if (run > kMaxRun) {
    // With short runs, a team's reads of one row stay close together.
    run = adjacent ? std::min(2 * capabilities.min_run, kMaxRun) : kMaxRun;
  }
  const int64_t chunks = CeilDivide(shape[axis], team * run);

  std::optional<Array> carry;
  const auto add_pass = [&](bool gives_totals) {
    Shader shader("scan", capabilities, shape);
    DefineReduction(shader, reduction, input.dtype);
    shader.Define("GIVES_TOTALS", gives_totals);
    shader.Define("USES_QUADS", quads);
    shader.Define("CARRIES", carry.has_value());
    shader.Bind("source", input, Access::kRead, quad_axis);
    if (!gives_totals) shader.Bind("result", output, Access::kWrite, quad_axis);
    shader.Index("row", AxisRange(0, axis));
    shader.Index("along", {axis});
    if (carry) {
      shader.Bind("carry", *carry,
                  gives_totals ? Access::kWrite : Access::kRead);
    }
    shader.Parameter("run_length", run);
    shader.Parameter("chunks", chunks);
    const int64_t groups =
        DeclareTeams(shader, capabilities, rows * chunks, team, adjacent);
    return std::move(shader).Finish(
        draft.recipe, groups,
        static_cast<double>(Count(shape)) * 3 * kMemoryWork);
  };
  if (chunks > 1) {
    const Dims totals = {rows, chunks};
    carry = ScratchArray(draft.recipe, input.dtype, totals);
    STRIDA_RETURN_IF_ERROR(add_pass(/*gives_totals=*/true));
    STRIDA_RETURN_IF_ERROR(AddScan(draft, totals, reduction, *carry, *carry));
  }
  return add_pass(/*gives_totals=*/false);
}

}  // namespace

absl::Status AddPasses(Draft& draft, const backend::ScanKernel& kernel) {
  return AddScan(draft, kernel.shape, kernel.reduction,
                 OperandArray(0, kernel.input), OperandArray(1, kernel.output));
}

}  // namespace strida::vulkan::internal
