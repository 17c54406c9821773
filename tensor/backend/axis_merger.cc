#include "strida/tensor/backend/axis_merger.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/shape.h"

namespace strida::internal {

AxisMerger::AxisMerger(const Shape& shape,
                       std::vector<backend::Operand*> operands)
    : shape_(shape), operands_(std::move(operands)) {
  for (backend::Operand* operand : operands_) {
    strides_.push_back(std::exchange(operand->strides, {}));
  }
}

Dims AxisMerger::Merge(absl::Span<const int64_t> axes) {
  Dims extents;
  for (const int64_t axis : axes) {
    if (shape_[axis] == 1) continue;
    bool merges = !extents.empty();
    for (size_t i = 0; merges && i < operands_.size(); ++i) {
      merges = operands_[i]->strides.back() == strides_[i][axis] * shape_[axis];
    }
    if (merges) {
      for (backend::Operand* operand : operands_) operand->strides.pop_back();
      extents.back() *= Keep(axis);
    } else {
      extents.push_back(Keep(axis));
    }
  }
  return extents;
}

int64_t AxisMerger::Keep(int64_t axis) {
  const int64_t extent = axis < 0 ? 1 : shape_[axis];
  for (size_t i = 0; i < operands_.size(); ++i) {
    operands_[i]->strides.push_back(extent == 1 ? 0 : strides_[i][axis]);
  }
  return extent;
}

Dims SlowestFirst(Dims axes, const Dims& strides) {
  std::sort(axes.begin(), axes.end(), [&](int64_t a, int64_t b) {
    return std::pair(std::abs(strides[b]), a) <
           std::pair(std::abs(strides[a]), b);
  });
  return axes;
}

}  // namespace strida::internal
