#ifndef STRIDA_TENSOR_CORE_VIEW_MAP_H_
#define STRIDA_TENSOR_CORE_VIEW_MAP_H_

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"

namespace strida::internal {

// An affine map from a view's indices to its source's. It does not depend on
// the source's strides, so tensors and expressions share the shape logic.
struct ViewMap {
  // One step along the view's `axis` is `step` along the `source_axis`.
  struct Term {
    int64_t axis;
    int64_t source_axis;
    int64_t step;
  };

  // The view's layout, given the source's.
  Layout Apply(const Layout& source) const;

  Shape shape;
  Dims start;  // The source's index at the view's origin.
  absl::InlinedVector<Term, 6> terms;
};

// NumPy's basic indexing. Axes that `indices` does not reach stay whole.
absl::StatusOr<ViewMap> SliceMap(const Shape& source,
                                 absl::Span<const Index> indices);

// Axis i of the view is `axes[i]` of the source.
absl::StatusOr<ViewMap> PermuteMap(const Shape& source,
                                   absl::Span<const int64_t> axes);

absl::StatusOr<ViewMap> BroadcastMap(const Shape& source, const Shape& target);

// As numpy.diagonal: the two axes are removed and the diagonal is appended.
absl::StatusOr<ViewMap> DiagonalMap(const Shape& source, int64_t offset,
                                    int64_t axis1, int64_t axis2);

// Sliding windows over the last `size.size()` axes: each becomes the number of
// whole windows, and the windows' own axes are appended.
absl::StatusOr<ViewMap> WindowMap(const Shape& source,
                                  absl::Span<const int64_t> size,
                                  absl::Span<const int64_t> stride,
                                  absl::Span<const int64_t> dilation);

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_CORE_VIEW_MAP_H_
