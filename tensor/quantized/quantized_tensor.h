#ifndef STRIDA_TENSOR_QUANTIZED_QUANTIZED_TENSOR_H_
#define STRIDA_TENSOR_QUANTIZED_QUANTIZED_TENSOR_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "strida/tensor/backend/block_format.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"

namespace strida {

// The numbers that a BlockFormat speaks of, one to an element. `codes` has the
// tensor's shape. Along its quantized axis, `scales` and `offsets` have an
// element for each group of blocks instead, and the rest one for each block.
struct QuantizedParts {
  Expr codes = {};   // Integers, of which the low `bits` count.
  Expr scales = {};  // f16, bf16 or f32.
  std::optional<Expr> zero_points = {};  // u8.
  std::optional<Expr> offsets = {};      // Of the scales' dtype.
  // i8. There if and only if the group is above 1, and there is what they
  // multiply.
  std::optional<Expr> scale_factors = {};
  std::optional<Expr> offset_factors = {};
};

// An f32 tensor that is held as codes of a few bits, in blocks along one axis.
// Its parts are dense tensors on one device, packed as products read them.
// Immutable and cheap to copy. The operations are in quantized_ops.h.
class QuantizedTensor {
 public:
  // Packs a copy of `parts`, which have elements. A block may also be any size
  // that covers the whole axis.
  static absl::StatusOr<QuantizedTensor> FromParts(const BlockFormat& format,
                                                   const QuantizedParts& parts,
                                                   int64_t axis = -1);

  const Shape& shape() const { return shape_; }
  int rank() const { return shape_.rank(); }
  int axis() const { return axis_; }
  const Device& device() const { return rows_.device(); }
  BlockFormat format() const;
  // What FromParts takes, with u8 codes. They are unpacked when evaluated.
  QuantizedParts parts() const;
  // The memory that it holds.
  int64_t num_bytes() const;

  // A copy on `device`.
  absl::StatusOr<QuantizedTensor> To(const Device& device) const;

 private:
  friend Expr Dequantize(const QuantizedTensor& quantized);
  QuantizedTensor() = default;

  // `rows`, whose first axis stands for all but the quantized one, put back.
  Expr Arranged(const Expr& rows) const;

  Shape shape_;
  int axis_ = 0;
  Expr rows_;  // A dequantization of the packed parts.
};

// The values, as f32. They are never written out for a product that sums along
// the quantized axis, or for a Take along the other axis of a matrix, also
// behind a transposition.
Expr Dequantize(const QuantizedTensor& quantized);

}  // namespace strida

#endif  // STRIDA_TENSOR_QUANTIZED_QUANTIZED_TENSOR_H_
