// Products and tables whose weights are quantized in blocks.

#include "strida/onnx/runtime/operators/blocks.h"

#include <cstdint>

#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/microsoft/table.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/quantized/quantized_ops.h"

namespace strida::onnx::internal {
namespace {

// The accuracy_level that lets activations be rounded to int8, and the last.
constexpr int64_t kInt8Accuracy = 4;

// By `matrix`, which is [K, N].
Expr ProductWithBias(Call& call, const Expr& matrix, bool may_round) {
  const Expr a = call[0];
  const int64_t level = call.Int("accuracy_level");
  if (level < 0 || level > kInt8Accuracy) {
    return Invalid("attribute 'accuracy_level' is ", level, ", outside 0 to 4");
  }
  if (!IsFloat(a.dtype())) return Invalid("input 'A' is not of floats");
  const bool rounds = may_round && level == kInt8Accuracy;
  Expr y = MatMul(rounds ? RoundToInt8(a) : Widen(a), matrix);
  if (call.Has(5)) y = y + BroadcastTo(Widen(call[5]), y.shape());
  return AsType(y, a.dtype());
}

Outputs MatMulNBits(Call& call) {
  STRIDA_ASSIGN_OR_RETURN(const Blocks blocks, MatrixBlocks(call));
  return ProductWithBias(call, Transpose(blocks.Values()), /*may_round=*/false);
}

Outputs PackedMatMulNBits(Call& call) {
  return ProductWithBias(call, Transpose(call[1]), /*may_round=*/true);
}

Outputs GatherBlockQuantized(Call& call) {
  STRIDA_ASSIGN_OR_RETURN(const Blocks blocks, TableBlocks(call));
  const int along = call.Axis(call.Int("gather_axis"), call[0].rank());
  Blocks taken = blocks.Taken(call[1], along);
  if (call[0].dtype() == DType::kU8) {
    // Only the rows that are taken are unpacked.
    taken.codes = Unpacked(Take(call[0], call[1], along), blocks.bits);
  }
  return AsType(taken.Values(), blocks.dtype);
}

constexpr Operator kOperators[] = {
    {"GatherBlockQuantized", 0, 3, 4,
     "bits block_size gather_axis quantize_axis", GatherBlockQuantized},
    {"MatMulNBits", 0, 3, 6, "K! N! accuracy_level bits block_size!",
     MatMulNBits, kIsProduct},
};

}  // namespace

Family MicrosoftBlockOperators() { return kOperators; }

const Operator& PackedProduct() {
  static constexpr Operator kOperator = {"MatMulNBits",     0,         2, 6, "",
                                         PackedMatMulNBits, kIsProduct};
  return kOperator;
}

}  // namespace strida::onnx::internal
