// Matrix products, and determinants.

#include <string>

#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/linalg/factor.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/sparse/sparse_ops.h"
#include "strida/tensor/sparse/sparse_tensor.h"

namespace strida::onnx::internal {
namespace {

// `sparse`, or its transpose, by the last two axes of `dense`.
Expr SparseProduct(const SparseTensor& sparse, bool transposed,
                   const Expr& dense) {
  if (transposed) {
    STRIDA_ASSIGN_OR_RETURN(const SparseTensor coordinates, ToCoo(sparse));
    STRIDA_ASSIGN_OR_RETURN(const SparseTensor turned, Transpose(coordinates));
    return SparseProduct(turned, false, dense);
  }
  if (dense.rank() <= 2) return MatMul(sparse, dense);
  const Expr columns = MoveAxis(dense, -2, 0);
  Dims shape = columns.shape().dims();
  shape[0] = sparse.shape()[0];
  return MoveAxis(Reshape(MatMul(sparse, Flatten(columns, 1)), shape), 0, -2);
}

// Of the call's first two inputs, which `a` and `b` are as dense ones.
Expr Multiply(Call& call, const Expr& a, const Expr& b) {
  if (call.Sparse(0) != nullptr && a.rank() == 2)
    return SparseProduct(*call.Sparse(0), call.Flag("transA"), b);
  if (call.Sparse(1) == nullptr || b.rank() != 2) return MatMul(a, b);
  const auto turn = [&](const Expr& x) {
    return a.rank() > 1 ? MatrixTranspose(x) : x;
  };
  return turn(SparseProduct(*call.Sparse(1), !call.Flag("transB"), turn(a)));
}

Outputs Product(Call& call) {
  return AsType(Multiply(call, call[0], call[1]), call[0].dtype());
}

Outputs Gemm(Call& call) {
  // Widened only now, so that the product reads the operands where they lie.
  const auto multiply = [&](const Expr& a, const Expr& b) {
    return Multiply(call, Widen(a), Widen(b));
  };
  return AsType(GeneralProduct(call, multiply), call[0].dtype());
}

Outputs Contract(Call& call) {
  return AsType(Einsum(call.Get<std::string>("equation"), call.AllInputs()),
                call[0].dtype());
}

Outputs MultiplyByGroups(Call& call) {
  const Expr x = call[0];
  const Expr groups = call[2];
  const Expr weights = call.Flag("transB") ? MatrixTranspose(call[1]) : call[1];
  if (x.rank() != 2 || weights.rank() != 3 || groups.rank() != 2 ||
      groups.shape()[0] != x.shape()[0]) {
    return Invalid("inputs of shapes ", x.shape(), ", ", call[1].shape(),
                   " and ", groups.shape(), " do not suit each other");
  }
  // A few rows take their own matrices. More go by all, and pick their results.
  const Expr rows = Arange(x.shape()[0], DType::kI64, call.device());
  const Expr y =
      groups.shape().num_elements() <= weights.shape()[0]
          ? Squeeze(MatMul(ExpandDims(x, {1, 2}), Take(weights, groups, 0)), 2)
          : Gather(MatMul(x, weights), {groups, ExpandDims(rows, 1)});
  return call.Has(3) ? y + Take(call[3], groups, 0) : y;
}

Outputs Determinant(Call& call) { return linalg::Det(call[0]); }

constexpr Operator kOperators[] = {
    {"Det", 11, 1, 1, "", Determinant},
    {"Einsum", 12, 1, kAnyCount, "equation!", Contract, kIsProduct},
    {"Gemm", 7, 2, 3, "alpha beta transA transB", Gemm, kMultipliesBy<1>},
    {"GroupedMatMul", 29, 3, 4, "transB", RoundedOnce<MultiplyByGroups>,
     kIsProduct},
    {"MatMul", 1, 2, 2, "", Product, kMultipliesBy<1>},
};

}  // namespace

Family ProductOperators() { return kOperators; }

}  // namespace strida::onnx::internal
