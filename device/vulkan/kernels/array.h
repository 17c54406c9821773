#ifndef STRIDA_DEVICE_VULKAN_KERNELS_ARRAY_H_
#define STRIDA_DEVICE_VULKAN_KERNELS_ARRAY_H_

#include <cstdint>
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

using ::strida::internal::AxisRange;

// Shaders count in 32 bits, with room to round up. No array of a pass may span
// more elements, and no index may have more values.
inline constexpr int64_t kMaxElements = (int64_t{1} << 31) - (1 << 20);

// Memory that a shader walks over an iteration space.
struct Array {
  int64_t stride(int axis) const {
    return axis < static_cast<int>(strides.size()) ? strides[axis] : 0;
  }
  // The half-open range of elements that it touches, counted from `offset`.
  std::pair<int64_t, int64_t> Bounds(const Dims& shape) const;
  int64_t Span(const Dims& shape) const;
  // The axis along which it moves least but not 0, or -1.
  int FastestAxis(const Dims& shape) const;
  // Whether it has aligned quads along `axis`, given an aligned binding; or
  // aligned runs of another `width`.
  bool HasQuads(const Dims& shape, int axis, int width = 4) const;
  // An array that has a `size`, for a shader that works out its own offsets.
  Array Flat() const { return {source, dtype, {}, offset, size}; }

  Source source;
  DType dtype;
  Dims strides;        // Those left out at the end are 0.
  int64_t offset = 0;  // Of index 0 from the binding, in elements.
  // If not 0, the shader may touch just that many elements, whatever the
  // strides.
  int64_t size = 0;
};

// The launch's operand `number`.
Array OperandArray(int number, const backend::Operand& operand);
// The inputs of `program`, which are the launch's operands from `first` on.
std::vector<Array> InputArrays(int first, const backend::Program& program,
                               absl::Span<const backend::Operand> inputs);
// Adds a dense buffer of `shape` to the recipe.
Array ScratchArray(Recipe& recipe, DType dtype, const Dims& shape);

Dims Join(std::initializer_list<Dims> parts);
Dims DenseStrides(const Dims& shape);
// The product of the extents of `axes`, or of all. It saturates.
int64_t Count(const Dims& shape, const Dims& axes);
int64_t Count(const Dims& shape);
inline int64_t CeilDivide(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Into how many parts to split the `terms` of each of `sums`, so that no group
// runs for long. Fewer if the partial sums would take too much memory.
int64_t SplitsOfLongSums(int64_t terms, int64_t sums);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_KERNELS_ARRAY_H_
