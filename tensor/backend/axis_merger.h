#ifndef STRIDA_TENSOR_BACKEND_AXIS_MERGER_H_
#define STRIDA_TENSOR_BACKEND_AXIS_MERGER_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/shape.h"

namespace strida::internal {

// Rewrites a kernel's iteration space with as few axes as its operands allow.
// It empties the operands' strides, and each call then appends to them.
class AxisMerger {
 public:
  // Each operand has a stride for each axis of `shape`.
  AxisMerger(const Shape& shape, std::vector<backend::Operand*> operands);

  // Appends `axes`, without those of extent 1, and with neighbours that every
  // operand steps through evenly as one. Returns the new axes' extents.
  Dims Merge(absl::Span<const int64_t> axes);
  // Appends one axis as it is, or for -1 one of extent 1. Returns its extent.
  int64_t Keep(int64_t axis);

 private:
  Shape shape_;
  std::vector<backend::Operand*> operands_;
  std::vector<Dims> strides_;
};

// `axes`, reordered so that the magnitudes of their `strides` shrink.
Dims SlowestFirst(Dims axes, const Dims& strides);

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_BACKEND_AXIS_MERGER_H_
