#ifndef STRIDA_TENSOR_OPS_MANIPULATION_H_
#define STRIDA_TENSOR_OPS_MANIPULATION_H_

// Rearranging elements, of any dtype. A negative axis counts from the end.

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/core/axes.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"

namespace strida {

// The elements in row-major order as `shape`, in which one -1 is inferred.
Expr Reshape(const Expr& x, const Shape& shape);
// Adds an axis of extent 1 at each of `axes`, which count in the result.
Expr ExpandDims(const Expr& x, const Integers& axes = 0);
// Removes `axes`, which have extent 1; by default, every such axis.
Expr Squeeze(const Expr& x, const Axes& axes = {});
// `x` repeated to `shape` by NumPy's broadcasting rule.
Expr BroadcastTo(const Expr& x, const Shape& shape);
// Each of `operands` broadcast to their common shape.
absl::StatusOr<std::vector<Expr>> BroadcastArrays(
    absl::Span<const Expr> operands);

// Reverses the order of the axes.
Expr Transpose(const Expr& x);
// Swaps the last two axes.
Expr MatrixTranspose(const Expr& x);
// Swaps two axes.
Expr SwapAxes(const Expr& x, int64_t axis1, int64_t axis2);
// Axis i of the result is axis `axes[i]`.
Expr PermuteDims(const Expr& x, const Integers& axes);
// Moves the `source` axes to `destination`, keeping the others in order.
Expr MoveAxis(const Expr& x, const Integers& source,
              const Integers& destination);

// NumPy's basic indexing: see Index.
Expr Slice(const Expr& x, absl::Span<const Index> indices);
// Removes two axes and appends their diagonal, `offset` above the main one.
Expr Diagonal(const Expr& x, int64_t offset = 0, int64_t axis1 = 0,
              int64_t axis2 = 1);
// Reverses the elements along `axes`.
Expr Flip(const Expr& x, const Axes& axes = {});
// The slices along `axis`, each without it.
absl::StatusOr<std::vector<Expr>> Unstack(const Expr& x, int64_t axis = 0);
// Consecutive pieces along `axis`, whose `sizes` add up to its extent.
absl::StatusOr<std::vector<Expr>> Split(const Expr& x, const Integers& sizes,
                                        int64_t axis = 0);

// Joins `parts`, promoted, along `axis`; with std::nullopt, flattened.
Expr Concat(absl::Span<const Expr> parts, std::optional<int64_t> axis = 0);
// Joins `parts` of one shape, promoted, along a new `axis`.
Expr Stack(absl::Span<const Expr> parts, int64_t axis = 0);
// Rotates toward higher indices along `axes`; by default, as if flattened.
Expr Roll(const Expr& x, const Integers& shifts, const Axes& axes = {});
// The whole of `x`, repeated along its last axes as often as `counts` say.
Expr Tile(const Expr& x, const Integers& counts);
// Each slice along `axis` `count` times; by default, each element, flattened.
// For a count per slice, see strida/tensor/ops/selection.h.
Expr Repeat(const Expr& x, int64_t count, std::optional<int64_t> axis = {});

// How `a b c` continues to the right.
enum class PadMode : uint8_t {
  kConstant,   // value value
  kEdge,       // c c
  kReflect,    // b a
  kSymmetric,  // c b
  kWrap,       // a b
};
// The elements to add at each end of an axis. A negative number crops first.
struct PadWidth {
  int64_t before;
  int64_t after;
};
struct PadOptions {
  PadMode mode = PadMode::kConstant;
  Scalar value = 0;
};
// Extends `x`, given one width for each axis or one for them all.
Expr Pad(const Expr& x, absl::Span<const PadWidth> widths,
         const PadOptions& options = {});

}  // namespace strida

#endif  // STRIDA_TENSOR_OPS_MANIPULATION_H_
