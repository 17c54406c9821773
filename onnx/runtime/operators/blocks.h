#ifndef STRIDA_ONNX_RUNTIME_OPERATORS_BLOCKS_H_
#define STRIDA_ONNX_RUNTIME_OPERATORS_BLOCKS_H_

// One description of what DequantizeLinear, MatMulNBits and
// GatherBlockQuantized read.

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/onnx/runtime/call.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {

// Codes that stand for (code - zero point) * scale. The scales and zero points
// have the codes' rank. Along each axis they have one element, or else one for
// each code, or along `axis` for each block.
struct Blocks {
  absl::Status Check() const;

  // The scales or zero points, in a shape that broadcasts to the codes'.
  Expr Spread(const Expr& parameter) const;
  // What the codes stand for, as f32.
  Expr Values() const;

  // What Take and PermuteDims give of the values.
  Blocks Taken(const Expr& indices, int along) const;
  Blocks Permuted(const Ints& axes) const;

  Expr codes;
  int bits;     // That a code needs.
  DType dtype;  // That the operator gives the values in.
  Expr scales = {};
  std::optional<Expr> zero_points = {};
  int axis = 0;
  int64_t block = 1;
  // The block of each code along the axis, where they are not in order.
  std::optional<Expr> order = {};
};

// Of a QuantizeLinear, whose input stands for the codes, or a DequantizeLinear.
absl::StatusOr<Blocks> LinearBlocks(Call& call);
// Of a MatMulNBits, as [N, K].
absl::StatusOr<Blocks> MatrixBlocks(Call& call);
// Of a GatherBlockQuantized.
absl::StatusOr<Blocks> TableBlocks(Call& call);

// The codes that lie along the last axis of `bytes`, lowest bits first, as u8.
Expr Unpacked(const Expr& bytes, int bits);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_OPERATORS_BLOCKS_H_
