#include "strida/device/vulkan/kernels/quantized.h"

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/tensor/backend/block_format.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace strida::vulkan::internal {

using backend::QuantizedMatrix;

std::vector<QuantizedOperand::Part> QuantizedOperand::Parts() const {
  const int64_t columns = QuantizedMatrix::Panels(n) * QuantizedMatrix::kPanel;
  const int64_t words = QuantizedMatrix::Units(k) * matrix.format.bits;
  const int64_t blocks = columns * matrix.Blocks(k);
  const int64_t groups = columns * matrix.Groups(k);
  const bool has_factors = matrix.format.group > 1;
  std::vector<Part> parts = {{"codes", DType::kU32, columns * words},
                             {"scales", matrix.scale_dtype, groups}};
  const auto add = [&](bool is_present, const Part& part) {
    if (is_present) parts.push_back(part);
  };
  add(matrix.has_zero_points, {"zero_points", DType::kU8, blocks});
  add(matrix.has_offsets, {"offsets", matrix.scale_dtype, groups});
  add(has_factors, {"scale_factors", DType::kI8, blocks});
  add(has_factors && matrix.has_offsets,
      {"offset_factors", DType::kI8, blocks});
  return parts;
}

void BindQuantized(Shader& shader, const QuantizedOperand& operand,
                   int quad_axis) {
  const QuantizedMatrix& matrix = operand.matrix;
  const BlockFormat& format = matrix.format;
  const bool quads = quad_axis != Shader::kNoQuads;
  Dims strides(quad_axis + 1);
  if (quads) strides.back() = 1;
  int number = operand.first_operand;
  for (const auto& [name, dtype, size] : operand.Parts()) {
    Array part = OperandArray(number++, {dtype, strides});
    part.size = size;
    shader.Bind(name, part, Access::kRead, quad_axis);
  }
  shader.Define("COLUMNS", quads ? 4 : 1);
  shader.Define("BITS", format.bits);
  shader.Define("LOW_BITS", std::bit_floor(0U + format.bits));
  shader.Define("ZERO_POINT", format.zero_point);
  shader.Define("BLOCKS_IN_UNIT",
                format.block < QuantizedMatrix::kUnit ? 2 : 1);
  shader.Define("HAS_ZERO_POINTS", matrix.has_zero_points);
  shader.Define("HAS_OFFSETS", matrix.has_offsets);
  shader.Define("HAS_FACTORS", format.group > 1);
  shader.DefineCast("WIDEN_SCALE", matrix.scale_dtype, DType::kF32);
  if (format.levels) {
    const auto words = std::bit_cast<std::array<int32_t, 4>>(*format.levels);
    shader.Define("LEVELS",
                  absl::StrCat("ivec4(", absl::StrJoin(words, ", "), ")"));
  }
  shader.Parameter("unit_count", QuantizedMatrix::Units(operand.k));
  shader.Parameter("block_count", matrix.Blocks(operand.k));
  shader.Divisor("block_length", format.block);
  if (format.group > 1) {
    shader.Parameter("group_count", matrix.Groups(operand.k));
    shader.Divisor("group_length", format.group);
  }
}

}  // namespace strida::vulkan::internal
