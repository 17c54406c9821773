#ifndef STRIDA_TENSOR_OPS_CONVOLUTION_H_
#define STRIDA_TENSOR_OPS_CONVOLUTION_H_

// Convolution and pooling of real numbers laid out as [batch, channels,
// size...] with 1 to 3 spatial axes, as PyTorch defines them. Each list has one
// number for each spatial axis, or one for them all.

#include <cstdint>
#include <optional>

#include "strida/tensor/core/axes.h"
#include "strida/tensor/expr.h"

namespace strida {

struct ConvOptions {
  std::optional<Expr> bias = {};  // [out_channels]
  Integers stride = 1;
  Integers padding = 0;
  Integers padding_after = {};  // By default the same as `padding`.
  Integers dilation = 1;
  int64_t groups = 1;
};
// Cross-correlates with `weights`: [out_channels, channels / groups,
// window...]. Integers give exact sums, which wrap: i32 from 8 bits, i64 from
// 16, and else their own dtype. Bytes are read as they are stored, also as
// `AsType(bytes, kI32) - AsType(zero_point, kI32)`, where `x` has one zero
// point of its dtype, and `weights` one in all or one for each filter.
Expr Conv(const Expr& x, const Expr& weights, const ConvOptions& options = {});
// Conv's adjoint, with `weights`: [channels, out_channels / groups, window...].
// Padding crops the result, and `output_padding` then extends its end.
Expr ConvTranspose(const Expr& x, const Expr& weights,
                   const ConvOptions& options = {},
                   const Integers& output_padding = 0);

struct PoolOptions {
  Integers stride = {};  // By default the window.
  Integers padding = 0;
  Integers padding_after = {};  // By default the same as `padding`.
  Integers dilation = 1;
  // Adds a last window that overhangs, unless it would start after the input.
  bool ceil_mode = false;
  bool count_include_pad = true;  // Whether an average counts the padding.
};
// The greatest element of each window, or NaN if any is. Takes integers too.
Expr MaxPool(const Expr& x, const Integers& window,
             const PoolOptions& options = {});
// The mean of each window.
Expr AvgPool(const Expr& x, const Integers& window,
             const PoolOptions& options = {});

}  // namespace strida

#endif  // STRIDA_TENSOR_OPS_CONVOLUTION_H_
