#include "strida/tensor/quantized/quantized_ops.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/backend/block_format.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/quantized.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/dtypes.h"
#include "strida/tensor/ops/indexing.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/linalg.h"
#include "strida/tensor/ops/logic.h"
#include "strida/tensor/ops/manipulation.h"
#include "strida/tensor/ops/reduction.h"
#include "strida/tensor/quantized/checks.h"
#include "strida/tensor/quantized/quantized_tensor.h"
#include "strida/tensor/tensor.h"

namespace strida {
namespace {

using internal::Describe;
using internal::Invalid;

absl::Status CheckFloats(const Expr& x) {
  if (!IsFloat(x.dtype())) return Invalid(Describe(x), " is not of floats");
  return internal::CheckRankAtLeast(x, 1);
}

// `x`, with its last axis cut into blocks. A short one repeats its last value.
Expr InBlocks(const Expr& x, int64_t block) {
  const int last = x.rank() - 1;
  const int64_t k = x.shape()[last];
  Dims dims = x.shape().dims();
  dims.back() = (block - k % block) % block;
  const Expr padding =
      BroadcastTo(internal::SliceAxis(x, last, Range(k - 1, k)), dims);
  dims.back() = -1;
  dims.push_back(block);
  return Reshape(k % block == 0 ? x : Concat({x, padding}, last), dims);
}

// A scale that is too small to invert is 0 as a stored one too.
Expr Inverse(const Expr& scale) {
  const Expr inverse = 1 / scale;
  return Where(IsFinite(inverse), inverse, 0);
}

// The f32 codes, scales and offsets of blocks along the last axis. Each step is
// GGUF's, so that ties fall alike.
QuantizedParts Rounded(const Expr& x, const QuantizeOptions& options) {
  const int top = (1 << options.bits) - 1;
  const int middle = 1 << (options.bits - 1);
  const Expr high = Max(x, -1, /*keepdims=*/true);
  const Expr low = Min(x, -1, /*keepdims=*/true);
  if (options.offsets) {
    const Expr scale = (high - low) / top;
    return {.codes = Clip(Trunc((x - low) * Inverse(scale) + 0.5), 0, top),
            .scales = scale,
            .offsets = low};
  }
  if (options.bits == 8) {
    const Expr scale = Maximum(Abs(high), Abs(low)) / (middle - 1);
    const Expr steps = x * Inverse(scale);
    const Expr whole = Trunc(steps);
    return {.codes = whole + Trunc(2 * (steps - whole)) + middle,
            .scales = scale};
  }
  // The first extreme takes the one code that has no opposite.
  const Expr scale =
      TakeAlongAxis(x, ArgMax(Abs(x), -1, /*keepdims=*/true)) / -middle;
  return {.codes = Clip(Trunc(x * Inverse(scale) + (middle + 0.5)), 0, top),
          .scales = scale};
}

// The dtype that was `asked` for, or else the narrowest that loses no range.
absl::StatusOr<DType> ScaleDType(const Expr& scales, const Expr& offsets,
                                 std::optional<DType> asked) {
  const auto fit = [&](DType dtype) {
    return All(IsFinite(AsType(scales, dtype)) &
               IsFinite(AsType(offsets, dtype)));
  };
  constexpr double kLeastNormalF16 = 0x1p-14;
  const DType widest = asked.value_or(DType::kF32);
  STRIDA_ASSIGN_OR_RETURN(
      const auto checks,
      Eval(fit(widest),
           fit(DType::kF16) &
               All((scales == 0) | (Abs(scales) >= kLeastNormalF16))));
  STRIDA_ASSIGN_OR_RETURN(const bool is_finite, checks[0].Item<bool>());
  STRIDA_ASSIGN_OR_RETURN(const bool suits_f16, checks[1].Item<bool>());
  if (!is_finite) {
    return Invalid("a value is not finite, or is too large for ", widest,
                   " scales");
  }
  return asked.value_or(suits_f16 ? DType::kF16 : DType::kF32);
}

absl::StatusOr<QuantizedTensor> Quantized(const Expr& x,
                                          const QuantizeOptions& options) {
  STRIDA_RETURN_IF_ERROR(CheckFloats(x));
  STRIDA_RETURN_IF_ERROR(
      internal::CheckScaleDType(options.scale_dtype.value_or(DType::kF32)));
  STRIDA_ASSIGN_OR_RETURN(const int axis, internal::AxisOf(x, options.axis));
  STRIDA_ASSIGN_OR_RETURN(
      BlockFormat format,
      internal::CheckedFormat({.bits = options.bits, .block = options.block},
                              x.shape(), axis));
  if (!options.offsets) format.zero_point = 1 << (options.bits - 1);
  const int64_t k = x.shape()[axis];
  const Expr blocks = InBlocks(AsType(internal::AxisLast(x, axis), DType::kF32),
                               std::min(format.block, k));
  const QuantizedParts rounded = Rounded(blocks, options);
  const auto stored = [&](const Expr& part, DType dtype) {
    Dims dims(blocks.shape().begin(), blocks.shape().end() - 1);
    dims.back() = -1;
    const Expr rows = Reshape(AsType(part, dtype), dims);
    return MoveAxis(internal::SliceAxis(rows, x.rank() - 1, Range(0, k)), -1,
                    axis);
  };
  STRIDA_ASSIGN_OR_RETURN(
      const auto parts,
      Eval(stored(rounded.codes, DType::kU8),
           stored(rounded.scales, DType::kF32),
           stored(rounded.offsets.value_or(rounded.scales), DType::kF32)));
  STRIDA_ASSIGN_OR_RETURN(const DType dtype,
                          ScaleDType(parts[1], parts[2], options.scale_dtype));
  QuantizedParts given{.codes = parts[0], .scales = AsType(parts[1], dtype)};
  if (options.offsets) given.offsets = AsType(parts[2], dtype);
  return QuantizedTensor::FromParts(format, given, axis);
}

}  // namespace

absl::StatusOr<QuantizedTensor> Quantize(const Expr& x,
                                         const QuantizeOptions& options) {
  return internal::Operation("Quantize", {x},
                             [&] { return Quantized(x, options); });
}

Expr RoundToInt8(const Expr& x) {
  return internal::Operation("RoundToInt8", {x}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(CheckFloats(x));
    return graph::RoundToInt8(AsType(x, DType::kF32));
  });
}

Expr MatMul(const Expr& a, const QuantizedTensor& b) {
  return MatMul(a, Dequantize(b));
}

Expr MatMul(const QuantizedTensor& a, const Expr& b) {
  return MatMul(Dequantize(a), b);
}

Expr Take(const QuantizedTensor& x, const Expr& indices,
          std::optional<int64_t> axis) {
  return Take(Dequantize(x), indices, axis);
}

Expr Transpose(const QuantizedTensor& x) { return Transpose(Dequantize(x)); }

}  // namespace strida
