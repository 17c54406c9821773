// Matrix products.

#include <string>

#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

Outputs Product(Call& call) {
  return AsType(MatMul(call[0], call[1]), call[0].dtype());
}

Outputs Gemm(Call& call) {
  // Widened only now, so that the product reads the operands where they lie.
  const auto multiply = [](const Expr& a, const Expr& b) {
    return MatMul(Widen(a), Widen(b));
  };
  return AsType(GeneralProduct(call, multiply), call[0].dtype());
}

Outputs Contract(Call& call) {
  return AsType(Einsum(call.Get<std::string>("equation"), call.AllInputs()),
                call[0].dtype());
}

constexpr Operator kOperators[] = {
    {"Einsum", 12, 1, kAnyCount, "equation!", Contract, kIsProduct},
    {"Gemm", 7, 2, 3, "alpha beta transA transB", Gemm, kIsProduct},
    {"MatMul", 1, 2, 2, "", Product, kIsProduct},
};

}  // namespace

Family ProductOperators() { return kOperators; }

}  // namespace strida::onnx::internal
