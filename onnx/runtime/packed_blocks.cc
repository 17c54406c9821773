#include "strida/onnx/runtime/packed_blocks.h"

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "strida/onnx/runtime/operators/blocks.h"
#include "strida/tensor/backend/block_format.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/quantized/quantized_tensor.h"

namespace strida::onnx::internal {
namespace {

// Of codes whose memory is worth giving back at once.
constexpr int64_t kLargeCount = 8 << 20;

// The same values from u8 codes, with zero points of u8 or of floats.
Blocks Unsigned(Blocks blocks) {
  const bool is_signed = KindOf(blocks.codes.dtype()) == DTypeKind::kSigned;
  const int shift = is_signed ? 1 << (blocks.bits - 1) : 0;
  const auto shifted = [&](const Expr& x) {
    const Expr bytes = Reinterpret(x, DType::kU8);
    return is_signed ? bytes + shift : bytes;
  };
  if (!blocks.zero_points) {
    blocks.zero_points = Full(Dims(blocks.codes.rank(), 1), shift, DType::kU8,
                              blocks.codes.device());
  } else if (IsInteger(blocks.zero_points->dtype())) {
    blocks.zero_points = shifted(*blocks.zero_points);
  }
  blocks.codes = shifted(blocks.codes);
  return blocks;
}

// The value of all of the u8 `x`, if they have one.
absl::StatusOr<std::optional<int>> CommonValue(const Expr& x) {
  STRIDA_ASSIGN_OR_RETURN(const auto extremes, Eval(Min(x), Max(x)));
  STRIDA_ASSIGN_OR_RETURN(const uint8_t low, extremes[0].Item<uint8_t>());
  STRIDA_ASSIGN_OR_RETURN(const uint8_t high, extremes[1].Item<uint8_t>());
  return low == high ? std::optional<int>(low) : std::nullopt;
}

Expr CopyTo(const Expr& x, const Device& device) {
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> here, Eval(x));
  if (here.device() == device) return here;
  return here.To(device);
}

// The first half in the low bits and the second in the high ones, so that both
// unpack in order.
Expr CopyInPairs(const Expr& codes, const Device& device) {
  const int64_t count = codes.shape().num_elements();
  const Expr flat = Reshape(codes, count);
  const Expr low = Slice(flat, {Range(0, count - count / 2)});
  const Expr high = Slice(flat, {Range(count / 2, count)});
  const Expr bytes = CopyTo(low | BitwiseLeftShift(high, 4), device);
  return Reshape(Concat({Slice(bytes, {Range(0, count / 2)}) & 15,
                         BitwiseRightShift(bytes, 4)}),
                 codes.shape());
}

}  // namespace

absl::StatusOr<std::optional<QuantizedTensor>> PackMatrix(
    Blocks blocks, int axis, const Device& device) {
  if (blocks.codes.rank() != 2 || blocks.order) return std::nullopt;
  // So that the shift of signed codes is part of the copy that arranges them.
  Blocks held = Unsigned(blocks.Permuted({1 - axis, axis}));
  blocks.codes = {};
  STRIDA_ASSIGN_OR_RETURN(held.codes, Eval(held.codes));
  if (held.codes.shape().num_elements() > kLargeCount) {
    held.codes.device().ReleaseIdleMemory();
  }
  held = held.Permuted({1 - axis, axis});
  Dims extents = held.codes.shape().dims();
  BlockFormat format{.bits = held.bits, .block = extents[axis]};
  Expr scales = held.scales;
  Expr zero_points = held.zero_points.value_or(Expr());
  if (scales.shape()[axis] == 1 && zero_points.shape()[axis] == 1) {
    scales = held.Spread(scales);
    zero_points = held.Spread(zero_points);
  } else if (held.axis == axis && (held.block == 16 || held.block % 32 == 0)) {
    format.block = held.block;
  } else {
    return std::nullopt;
  }
  extents[axis] = (extents[axis] - 1) / format.block + 1;
  QuantizedParts parts{.codes = held.codes,
                       .scales = BroadcastTo(scales, extents)};
  if (IsFloat(zero_points.dtype())) {
    parts.scales = AsType(parts.scales, DType::kF32);
    parts.offsets = -AsType(zero_points, DType::kF32) * parts.scales;
  } else {
    STRIDA_ASSIGN_OR_RETURN(const std::optional<int> common,
                            CommonValue(zero_points));
    format.zero_point = common.value_or(0);
    if (!common) parts.zero_points = BroadcastTo(zero_points, extents);
  }
  STRIDA_ASSIGN_OR_RETURN(QuantizedTensor matrix,
                          QuantizedTensor::FromParts(format, parts, axis));
  if (matrix.device() == device) return matrix;
  return matrix.To(device);
}

absl::StatusOr<Blocks> CopyBlocks(const Blocks& blocks, bool in_pairs,
                                  const Device& device) {
  Blocks copy = Unsigned(blocks);
  copy.codes = in_pairs && copy.bits <= 4 ? CopyInPairs(copy.codes, device)
                                          : CopyTo(copy.codes, device);
  copy.scales = CopyTo(copy.scales, device);
  for (std::optional<Expr>* part : {&copy.zero_points, &copy.order}) {
    if (*part) *part = CopyTo(**part, device);
  }
  STRIDA_RETURN_IF_ERROR(copy.Check());
  return copy;
}

}  // namespace strida::onnx::internal
