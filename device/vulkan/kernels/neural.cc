#include <bit>
#include <cstdint>
#include <limits>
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

// Defines the casts between `dtype` and Real, in which it is computed.
void DefineReal(Shader& shader, DType dtype) {
  const DType real = Widened(dtype);
  const Scalar lowest = -std::numeric_limits<double>::infinity();
  shader.Define("Real", GlslType(real));
  shader.Define("LOWEST", Constant(real, lowest.BitsAs(real)));
  shader.DefineCast("WIDEN", dtype, real);
  shader.DefineCast("NARROW", real, dtype);
}

Array DenseOperand(int number, DType dtype, int64_t size) {
  return {
      .source = {Source::Kind::kOperand, number}, .dtype = dtype, .size = size};
}

// Declares what rows.glsl needs and adds the pass. Its input is operand 0.
absl::Status FinishRows(Draft& draft, Shader shader, DType dtype, int64_t rows,
                        int64_t columns, int output) {
  const Capabilities& capabilities = draft.capabilities;
  DefineReal(shader, dtype);
  shader.Bind("source", DenseOperand(0, dtype, rows * columns), Access::kRead);
  shader.Bind("result", DenseOperand(output, dtype, rows * columns),
              Access::kWrite);
  shader.Parameter("rows", rows);
  shader.Parameter("columns", columns);
  const int64_t team = TeamSize(capabilities, rows, columns, /*adjacent=*/true);
  const int64_t items = CeilDivide(columns, team);
  shader.Define("ITEMS", items <= 8                                       ? 8
                         : items <= 32 && capabilities.has_many_registers ? 32
                                                                          : 0);
  const int64_t groups =
      DeclareTeams(shader, capabilities, rows, team, /*adjacent=*/true);
  const double work = (dtype == DType::kF64 ? 64 : 6) * kMemoryWork;
  return std::move(shader).Finish(draft.recipe, groups,
                                  static_cast<double>(rows * columns) * work);
}

}  // namespace

absl::Status AddPasses(Draft& draft, const backend::SoftmaxKernel& kernel) {
  Shader shader("softmax", draft.capabilities, {});
  shader.UseMath(Widened(kernel.dtype));
  shader.Define("LOGARITHM", kernel.logarithm);
  return FinishRows(draft, std::move(shader), kernel.dtype, kernel.rows,
                    kernel.columns, /*output=*/1);
}

absl::Status AddPasses(Draft& draft, const backend::NormalizeKernel& kernel) {
  Shader shader("normalize", draft.capabilities, {});
  shader.Define("CENTERED", kernel.centered);
  shader.Define("HAS_SCALE", kernel.has_scale);
  shader.Define("HAS_BIAS", kernel.has_bias);
  const DType real = Widened(kernel.dtype);
  shader.Parameter("epsilon", real, Scalar(kernel.epsilon).BitsAs(real));
  int operand = 1;
  const auto bind = [&](std::string_view name) {
    shader.Bind(name, DenseOperand(operand++, kernel.dtype, kernel.columns),
                Access::kRead);
  };
  if (kernel.has_scale) bind("gain");
  if (kernel.has_bias) bind("bias");
  return FinishRows(draft, std::move(shader), kernel.dtype, kernel.rows,
                    kernel.columns, operand);
}

absl::Status AddPasses(Draft& draft, const backend::AttentionKernel& kernel) {
  constexpr int kTile = 32, kLanes = 16;
  const int rank = static_cast<int>(kernel.batch.size());
  const int queries = rank, keys = rank + 1;
  const int depth = rank + 2, features = rank + 3;
  Dims shape = kernel.batch;
  shape.insert(shape.end(), {kernel.queries, kernel.keys, kernel.key_size,
                             kernel.value_size});

  Shader shader("attention", draft.capabilities, shape);
  shader.UseMath(DType::kF32);
  DefineReal(shader, kernel.query.dtype);
  shader.Define("TILE", kTile);
  shader.Define("FEATURES",
                std::bit_ceil<uint64_t>(CeilDivide(kernel.value_size, kLanes)));
  shader.Define("HAS_MASK", kernel.mask.has_value());

  int number = 0;
  const auto bind = [&](std::string_view name, const backend::Operand& operand,
                        int row_axis, int column_axis, Access access) {
    Array array = OperandArray(number++, operand);
    array.strides.resize(rank);
    array.strides.resize(shape.size());
    array.strides[row_axis] = operand.strides[rank];
    array.strides[column_axis] = operand.strides[rank + 1];
    shader.Bind(name, array, access);
  };
  bind("query", kernel.query, queries, depth, Access::kRead);
  bind("key", kernel.key, keys, depth, Access::kRead);
  bind("value", kernel.value, keys, features, Access::kRead);
  if (kernel.mask) bind("mask", *kernel.mask, queries, keys, Access::kRead);
  bind("result", kernel.output, queries, features, Access::kWrite);
  shader.Index("batch", AxisRange(0, rank));
  shader.Index("queries", {queries});
  shader.Index("keys", {keys});
  shader.Index("depth", {depth});
  shader.Index("features", {features});
  shader.Parameter("score_scale", DType::kF32,
                   Scalar(kernel.scale).BitsAs(DType::kF32));
  shader.Parameter("causal", kernel.causal);
  const int64_t groups =
      Count(kernel.batch) * CeilDivide(kernel.queries, kTile);
  const double scores =
      static_cast<double>(groups * kTile) * static_cast<double>(kernel.keys);
  return std::move(shader).Finish(
      draft.recipe, groups,
      scores * 4 *
          static_cast<double>(kernel.key_size + kernel.value_size + 64));
}

}  // namespace strida::vulkan::internal
