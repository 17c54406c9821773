#ifndef STRIDA_TENSOR_CORE_LAYOUT_H_
#define STRIDA_TENSOR_CORE_LAYOUT_H_

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "strida/tensor/core/shape.h"

namespace strida {

// Which index runs fastest in memory: the last (C) or the first (Fortran).
enum class Order : uint8_t { kRowMajor, kColumnMajor };

// Where a tensor's elements lie: the element at `index` is number
// `offset + sum(index[i] * strides[i])` of its buffer. Strides count elements,
// and may be negative or zero. A value type, with a value's thread safety.
struct Layout {
  // The dense layout of a valid `shape`.
  static Layout Contiguous(const Shape& shape, Order order = Order::kRowMajor);

  int rank() const { return shape.rank(); }

  // OK if the shape is valid, there is a stride for each axis, and every
  // element lies in a buffer of `capacity` elements. The other methods assume
  // it.
  absl::Status Validate(int64_t capacity) const;

  // The half-open range of element numbers from the lowest to the highest.
  std::pair<int64_t, int64_t> Bounds() const;

  // Dense in row-major (c) or column-major (f) order. Like the two below, true
  // at rank 0 or with no elements, and blind to the offset.
  bool c_contig() const;
  bool f_contig() const;
  // Usable as a BLAS matrix of that order: from the fastest axis on, the
  // strides of the axes longer than 1 are positive and never decrease, and the
  // fastest axis, if longer than 1, has stride 1. Padding is allowed.
  bool c_prefer() const;
  bool f_prefer() const;

  // False only if every index names a different element. Exact for every layout
  // that slicing, transposing, reshaping and broadcasting can make.
  bool MayOverlapItself() const;

  // The same elements in the same row-major order as `new_shape`, which must
  // have as many, or nothing if strides cannot express that.
  std::optional<Layout> Reshaped(const Shape& new_shape) const;

  // The layout with its axes in the opposite order.
  Layout Reversed() const;

  friend bool operator==(const Layout& a, const Layout& b) = default;

  Shape shape;
  Dims strides;
  int64_t offset = 0;
};

}  // namespace strida

#endif  // STRIDA_TENSOR_CORE_LAYOUT_H_
