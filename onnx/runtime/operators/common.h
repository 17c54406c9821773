#ifndef STRIDA_ONNX_RUNTIME_OPERATORS_COMMON_H_
#define STRIDA_ONNX_RUNTIME_OPERATORS_COMMON_H_

// What several families of operators share.

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "strida/onnx/runtime/call.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {

// `x` with axes of extent 1 appended, up to `rank`.
Expr WithTrailingOnes(const Expr& x, int rank);
// A vector laid along `axis` of a tensor of `rank`.
Expr AlongAxis(const Expr& vector, int axis, int rank);
// `x` as a matrix, whose columns are the axes from `axis`, in [0, rank], on.
Expr Flatten(const Expr& x, int axis);
// The product of the extents from `axis` on. Unlike a -1, it can stand in a
// shape beside an empty batch.
int64_t CountFrom(const Expr& x, int axis);
// `x` indexed along one axis, which is in [0, rank).
Expr SliceAxis(const Expr& x, int axis, const Index& index);
// first, first + 1, ..., rank - 1.
Ints AxesFrom(int first, int rank);

// Concat, but an empty part that adds nothing along `axis` need not fit the
// others. Nor need one of shape [0], which PyTorch joins with anything.
Expr JoinAlong(std::vector<Expr> parts, int64_t axis);

// A cast by ONNX's rules: with `saturate`, a float8 kind takes its largest
// value where it would overflow.
Expr CastTo(const Expr& x, DType dtype, bool saturate);

// Rounds `scaled`, adds the zero point, and saturates to the integer `dtype`.
Expr Saturate(const Expr& scaled, const std::optional<Expr>& zero_point,
              DType dtype);

// `x` less the zero point in an input. A vector of them goes along `axis`.
Expr Centered(Call& call, const Expr& x, int zero_input, int64_t axis,
              DType dtype = DType::kI32);

// DynamicQuantizeLinear's outputs.
struct DynamicBytes {
  explicit DynamicBytes(const Expr& x);
  // The codes less the zero point, as an integer product takes them.
  Expr Steps() const {
    return AsType(codes, DType::kI32) - AsType(zero_point, DType::kI32);
  }

  Expr codes, scale, zero_point;
};

// Gemm's result, where `multiply` gives the product of the arranged operands.
Expr GeneralProduct(Call& call,
                    absl::FunctionRef<Expr(const Expr&, const Expr&)> multiply);

// The window attributes of a convolution or a pooling, one entry for each
// spatial axis, and each small enough that the geometry cannot overflow.
struct Window {
  // `kernel` is the weights', which any kernel_shape must equal. For a
  // transposed convolution, whose padding follows other rules, SAME is only
  // recorded.
  Window(Call& call, const Expr& x, const Ints& kernel = {},
         bool transposed = false);

  int rank() const { return static_cast<int>(kernel.size()); }
  // The extent that a dilated kernel covers along a spatial axis.
  int64_t Reach(int axis) const {
    return (kernel[axis] - 1) * dilation[axis] + 1;
  }
  // Splits `total` as auto_pad says. One below 0 is no padding.
  void Pad(int axis, int64_t total);

  enum AutoPad : uint8_t { kNotSet, kValid, kSameUpper, kSameLower } auto_pad;
  Ints kernel, stride, dilation, before, after;
};

// Conv's result for `x` and `weights`, with the call's attributes.
Expr Convolve(Call& call, const Expr& x, const Expr& weights,
              const std::optional<Expr>& bias);

// i32 or i64 indices, of which a negative one is out of range.
Expr FromStart(const Expr& indices);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_OPERATORS_COMMON_H_
