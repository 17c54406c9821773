#include "strida/device/vulkan/kernels/array.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace strida::vulkan::internal {

std::pair<int64_t, int64_t> Array::Bounds(const Dims& shape) const {
  if (size != 0) return {0, size};
  int64_t begin = 0;
  int64_t end = 1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const int64_t reach = std::max<int64_t>(shape[axis] - 1, 0) * stride(axis);
    (reach < 0 ? begin : end) += reach;
  }
  return {begin, end};
}

int64_t Array::Span(const Dims& shape) const {
  const auto [begin, end] = Bounds(shape);
  return end - begin;
}

int Array::FastestAxis(const Dims& shape) const {
  int fastest = -1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1 || stride(axis) == 0) continue;
    if (fastest < 0 || std::abs(stride(axis)) <= std::abs(stride(fastest))) {
      fastest = axis;
    }
  }
  return fastest;
}

bool Array::HasQuads(const Dims& shape, int axis, int width) const {
  if (source.kind == Source::Kind::kPosition || SizeOf(dtype) > 4) return false;
  if (stride(axis) == 0) return true;
  for (int other = 0; other < shape.size(); ++other) {
    if (other != axis && shape[other] > 1 && stride(other) % width != 0) {
      return false;
    }
  }
  return stride(axis) == 1 && offset % width == 0;
}

Array OperandArray(int number, const backend::Operand& operand) {
  return {{Source::Kind::kOperand, number}, operand.dtype, operand.strides};
}

std::vector<Array> InputArrays(int first, const backend::Program& program,
                               absl::Span<const backend::Operand> inputs) {
  std::vector<Array> arrays;
  for (const backend::Operand& input : inputs) {
    arrays.push_back(OperandArray(first++, input));
  }
  for (const backend::Instruction& instruction : program.instructions) {
    if (instruction.op == backend::Op::kPosition) {
      arrays[instruction.immediate].source.kind = Source::Kind::kPosition;
      arrays[instruction.immediate].dtype = DType::kI64;
    }
  }
  return arrays;
}

Array ScratchArray(Recipe& recipe, DType dtype, const Dims& shape) {
  const int number = static_cast<int>(recipe.scratch_bytes.size());
  // A size that is cut short here is refused when a shader binds it.
  const int64_t size = std::min(Count(shape), kMaxElements + 1);
  recipe.scratch_bytes.push_back(size * SizeOf(dtype));
  return {.source = {Source::Kind::kScratch, number},
          .dtype = dtype,
          .strides = DenseStrides(shape),
          .size = size};
}

Dims Join(std::initializer_list<Dims> parts) {
  Dims joined;
  for (const Dims& part : parts) {
    joined.insert(joined.end(), part.begin(), part.end());
  }
  return joined;
}

Dims DenseStrides(const Dims& shape) {
  Dims strides(shape.size());
  int64_t stride = 1;
  for (auto axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride = Count({stride, shape[axis]});
  }
  return strides;
}

int64_t Count(const Dims& shape, const Dims& axes) {
  constexpr int64_t kSaturated = int64_t{1} << 60;
  int64_t count = 1;
  for (const int64_t axis : axes) {
    const bool overflows = count != 0 && shape[axis] > kSaturated / count;
    count = overflows ? kSaturated : count * shape[axis];
  }
  return count;
}

int64_t Count(const Dims& shape) {
  return Count(shape, AxisRange(0, static_cast<int64_t>(shape.size())));
}

int64_t SplitsOfLongSums(int64_t terms, int64_t sums) {
  constexpr int64_t kMostTerms = 16384, kMostPartialSums = 1 << 26;
  return std::max<int64_t>(
      std::min(CeilDivide(terms, kMostTerms), kMostPartialSums / sums), 1);
}

}  // namespace strida::vulkan::internal
