#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>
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
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"

namespace strida::vulkan::internal {
namespace {

// A shader that gives each row to a team: see rows.glsl.
class RowShader : public Shader {
 public:
  // Binds operand 0 as the source.
  RowShader(std::string_view file, const Capabilities& capabilities,
            DType dtype, int64_t rows, int64_t columns)
      : Shader(file, capabilities, {rows, columns}),
        dtype_(dtype),
        rows_(rows),
        columns_(columns),
        quads_(capabilities.quads && SizeOf(dtype) <= 4 && columns % 4 == 0) {
    DefineReal(dtype);
    BindNext("source", columns, Access::kRead);
  }

  // Binds the next operand, which has one row.
  void BindRow(std::string_view name) { BindNext(name, 0, Access::kRead); }

  // Binds the next operand as the result, and adds the pass.
  absl::Status Finish(Draft& draft) && {
    const Capabilities& capabilities = draft.capabilities;
    BindNext("result", columns_, Access::kWrite);
    Parameter("rows", rows_);
    Parameter("columns", columns_);
    const int64_t width = quads_ ? 4 : 1;
    const int64_t team = RowTeamSize(capabilities, rows_, columns_);
    const uint64_t items = std::bit_ceil<uint64_t>(
        std::max<int64_t>(CeilDivide(columns_, team * width) * width, 8));
    const uint64_t most_items = capabilities.has_many_registers ? 32 : 8;
    Define("WIDTH", width);
    Define("ITEMS", items <= most_items ? items : 0);
    const int64_t groups =
        DeclareTeams(*this, capabilities, rows_, team, /*adjacent=*/true);
    const double work = (dtype_ == DType::kF64 ? 64 : 6) * kMemoryWork;
    return std::move(*this).Shader::Finish(
        draft.recipe, groups, static_cast<double>(rows_ * columns_) * work);
  }

 private:
  // Small teams fold sooner, so many rows give each thread more elements.
  static int64_t RowTeamSize(const Capabilities& capabilities, int64_t rows,
                             int64_t columns) {
    Capabilities with_runs = capabilities;
    with_runs.min_run = std::max(
        capabilities.min_run,
        std::min<int64_t>(rows * columns / capabilities.busy_threads, 16));
    return TeamSize(with_runs, rows, columns, /*adjacent=*/true);
  }

  void BindNext(std::string_view name, int64_t row_stride, Access access) {
    Bind(name, OperandArray(operands_++, {dtype_, {row_stride, 1}}), access,
         quads_ ? 1 : kNoQuads);
  }

  DType dtype_;
  int64_t rows_, columns_;
  bool quads_;
  int operands_ = 0;
};

}  // namespace

absl::Status AddPasses(Draft& draft, const backend::SoftmaxKernel& kernel) {
  RowShader shader("softmax", draft.capabilities, kernel.dtype, kernel.rows,
                   kernel.columns);
  shader.UseMath(ComputeDType(kernel.dtype));
  shader.Define("LOGARITHM", kernel.logarithm);
  return std::move(shader).Finish(draft);
}

absl::Status AddPasses(Draft& draft, const backend::NormalizeKernel& kernel) {
  RowShader shader("normalize", draft.capabilities, kernel.dtype, kernel.rows,
                   kernel.columns);
  shader.Define("CENTERED", kernel.centered);
  shader.Define("HAS_SCALE", kernel.has_scale);
  shader.Define("HAS_BIAS", kernel.has_bias);
  const DType real = ComputeDType(kernel.dtype);
  shader.Parameter("epsilon", real, Scalar(kernel.epsilon).BitsAs(real));
  if (kernel.has_scale) shader.BindRow("gain");
  if (kernel.has_bias) shader.BindRow("bias");
  return std::move(shader).Finish(draft);
}

}  // namespace strida::vulkan::internal
