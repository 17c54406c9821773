#include "strida/tensor/quantized/checks.h"

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/backend/block_format.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace strida::internal {

absl::StatusOr<BlockFormat> CheckedFormat(BlockFormat format,
                                          const Shape& shape, int axis) {
  using backend::QuantizedMatrix;
  constexpr int64_t kUnit = QuantizedMatrix::kUnit;
  constexpr int64_t kMaxLength = int64_t{1} << 30;
  constexpr int64_t kMaxGroup = 256;
  const int64_t k = shape[axis];
  if (shape.num_elements() == 0) {
    return Invalid("shape ", shape, " has no elements");
  }
  if (k > kMaxLength || shape.num_elements() / k > kMaxLength) {
    return Invalid("shape ", shape, " has rows, or a number of rows, above ",
                   kMaxLength);
  }
  if (format.bits < 2 || format.bits > 8 || format.bits == 7) {
    return Invalid("bits is ", format.bits, ", and not 2, 3, 4, 5, 6 or 8");
  }
  if (format.block >= k) format.block = QuantizedMatrix::Units(k) * kUnit;
  if (format.block != kUnit / 2 &&
      (format.block <= 0 || format.block % kUnit != 0)) {
    return Invalid("a block of ", format.block,
                   " is not 16, a multiple of 32, or all ", k, " of axis ",
                   axis);
  }
  if (format.group < 1 || format.group > kMaxGroup) {
    return Invalid("group is ", format.group, ", outside 1 to ", kMaxGroup);
  }
  if (format.group > 1 && format.block * format.group % kUnit != 0) {
    return Invalid("a group of ", format.group, " blocks of ", format.block,
                   " is not a multiple of 32");
  }
  if (format.zero_point < 0 || format.zero_point > UINT8_MAX) {
    return Invalid("zero_point is ", format.zero_point, ", outside 0 to 255");
  }
  if (format.levels && format.bits != 4) {
    return Invalid("levels need 4 bits, not ", format.bits);
  }
  return format;
}

absl::Status CheckScaleDType(DType dtype) {
  if (ComputeDType(dtype) == DType::kF32) return absl::OkStatus();
  return Invalid("scales must be f16, bf16 or f32, not ", dtype);
}

}  // namespace strida::internal
