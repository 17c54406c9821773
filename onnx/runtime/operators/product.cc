// Matrix products.

#include <string>
#include <string_view>

#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

Outputs Product(Call& call) {
  return AsType(MatMul(call[0], call[1]), call[0].dtype());
}

Outputs GeneralProduct(Call& call) {
  const Expr a = call.Flag("transA") ? Transpose(call[0]) : call[0];
  const Expr b = call.Flag("transB") ? call.Transposed(1) : call[1];
  if (a.rank() != 2 || b.rank() != 2)
    return Invalid("A and B must be matrices");
  const auto scaled = [&](const Expr& x, std::string_view name) {
    const double factor = call.Float(name, 1);
    return factor == 1 ? x : x * factor;
  };
  // Widened only now, so that the product reads the operands where they lie.
  Expr y = scaled(MatMul(Widen(a), Widen(b)), "alpha");
  if (call.Has(2) && call.Float("beta", 1) != 0) {
    y = y + BroadcastTo(scaled(Widen(call[2]), "beta"), y.shape());
  }
  return AsType(y, a.dtype());
}

Outputs Contract(Call& call) {
  return AsType(Einsum(call.Get<std::string>("equation"), call.AllInputs()),
                call[0].dtype());
}

constexpr Operator kOperators[] = {
    {"Einsum", 12, 1, kAnyCount, "equation!", Contract, kIsProduct},
    {"Gemm", 7, 2, 3, "alpha beta transA transB", GeneralProduct, kIsProduct},
    {"MatMul", 1, 2, 2, "", Product, kIsProduct},
};

}  // namespace

Family ProductOperators() { return kOperators; }

}  // namespace strida::onnx::internal
