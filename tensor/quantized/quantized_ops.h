#ifndef STRIDA_TENSOR_QUANTIZED_QUANTIZED_OPS_H_
#define STRIDA_TENSOR_QUANTIZED_QUANTIZED_OPS_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/quantized/quantized_tensor.h"

namespace strida {

struct QuantizeOptions {
  int bits = 8;
  int64_t block = 32;
  int64_t axis = -1;
  // Whether each block has an offset too, so that its codes span the range from
  // its least value to its greatest, and not one around 0.
  bool offsets = false;
  // f16, bf16 or f32. By default f16, or f32 if f16 would overflow, or lose
  // precision in a small scale.
  std::optional<DType> scale_dtype = {};
};

// Rounds floats to the nearest of each block's evenly spaced values. In blocks
// of 32 with f16 scales this gives GGUF's Q8_0, Q5_0 and Q4_0, and with offsets
// Q5_1 and Q4_1. A value that is not finite, or a scale too large for its
// dtype, is an error.
absl::StatusOr<QuantizedTensor> Quantize(const Expr& x,
                                         const QuantizeOptions& options = {});

// The floats `x` as f32, with each 32 along the last axis rounded to multiples
// of 1/127 of their largest magnitude. A product of this by a quantized matrix
// runs in integers, several times faster when there are many rows. Blocks below
// 2^-120 become 0, and those with a value that is not finite become NaN.
Expr RoundToInt8(const Expr& x);

// The operations of ops.h, on Dequantize of the quantized operand.
Expr MatMul(const Expr& a, const QuantizedTensor& b);
Expr MatMul(const QuantizedTensor& a, const Expr& b);
Expr Take(const QuantizedTensor& x, const Expr& indices,
          std::optional<int64_t> axis = {});
Expr Transpose(const QuantizedTensor& x);

}  // namespace strida

#endif  // STRIDA_TENSOR_QUANTIZED_QUANTIZED_OPS_H_
