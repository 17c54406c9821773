#ifndef STRIDA_TENSOR_OPS_INTERNAL_WINDOWS_H_
#define STRIDA_TENSOR_OPS_INTERNAL_WINDOWS_H_

// The geometry that convolution and pooling share.

#include <cstdint>
#include <string_view>
#include <tuple>

#include "absl/status/statusor.h"
#include "strida/tensor/core/axes.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"

namespace strida::internal {

// One number for each spatial axis of `x`, none below `least`, and all small
// enough that the arithmetic of windows cannot overflow.
absl::StatusOr<Dims> PerSpatialAxis(std::string_view role,
                                    const Integers& given, const Expr& x,
                                    int64_t least);

// Windows over the spatial axes of [batch, channels, size...].
struct Windows {
  static absl::StatusOr<Windows> Make(const Expr& x, const Integers& size,
                                      const Integers& stride,
                                      const Integers& dilation,
                                      const Integers& before,
                                      const Integers& after);

  auto Fields() { return std::tie(size, stride, dilation, before, after); }

  int rank() const { return static_cast<int>(size.size()); }
  // From a window's first element to just past its last.
  int64_t span(int axis) const { return (size[axis] - 1) * dilation[axis] + 1; }

  // How many fit along each spatial axis of `x`; an error if none does.
  absl::StatusOr<Dims> Count(const Expr& x) const;
  // `x` with its last axes padded by `value`.
  Expr Padded(const Expr& x, const Scalar& value) const;
  // A view of `padded` as [..., count..., size...].
  Expr Unfold(const Expr& padded) const;

  Dims size, stride, dilation;
  Dims before, after;  // The padding.
};

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_OPS_INTERNAL_WINDOWS_H_
