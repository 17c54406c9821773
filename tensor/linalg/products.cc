#include "strida/tensor/linalg/products.h"

#include <cstdint>
#include <optional>
#include <vector>

#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/linalg/factor.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/creation.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/manipulation.h"
#include "strida/tensor/ops/reduction.h"

namespace strida::linalg {

using internal::ArithmeticDType;
using internal::AxisLast;
using internal::AxisOf;
using internal::Cast;
using internal::CheckRankAtLeast;
using internal::ComputeDType;
using internal::Describe;
using internal::Invalid;
using internal::Operation;

Expr Cross(const Expr& a, const Expr& b, int64_t axis) {
  return Operation("Cross", {a, b}, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const DType dtype, ArithmeticDType({a, b}));
    STRIDA_ASSIGN_OR_RETURN(const int a_axis, AxisOf(a, axis));
    STRIDA_ASSIGN_OR_RETURN(const int b_axis, AxisOf(b, axis));
    if (a.shape()[a_axis] != 3 || b.shape()[b_axis] != 3) {
      return Invalid("axis ", axis, " of ", Describe({a, b}),
                     " does not hold vectors of 3");
    }
    if (dtype == DType::kBool) return Invalid("cannot subtract bool");
    const Expr left = AxisLast(a, a_axis);
    const Expr right = AxisLast(b, b_axis);
    if (!BroadcastShapes(left.shape(), right.shape()).ok()) {
      return Invalid("cannot broadcast the other axes of ", Describe({a, b}));
    }
    const auto term = [&](int i, int j) {
      return Cast(Slice(left, {kEllipsis, i % 3}), ComputeDType(dtype)) *
             Cast(Slice(right, {kEllipsis, j % 3}), ComputeDType(dtype));
    };
    std::vector<Expr> components(3);
    for (int i = 0; i < 3; ++i) {
      components[i] = Cast(term(i + 1, i + 2) - term(i + 2, i + 1), dtype);
    }
    return Stack(components, axis);
  });
}

Expr Outer(const Expr& a, const Expr& b) {
  return Operation("Outer", {a, b}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(ArithmeticDType({a, b}).status());
    if (a.rank() != 1 || b.rank() != 1) {
      return Invalid(Describe({a, b}), " are not both vectors");
    }
    return ExpandDims(a, 1) * b;
  });
}

Expr Diagonal(const Expr& x, int64_t offset) {
  return strida::Diagonal(x, offset, -2, -1);
}

Expr Trace(const Expr& x, int64_t offset, std::optional<DType> dtype) {
  return Operation("Trace", {x}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(CheckRankAtLeast(x, 2));
    return Sum(linalg::Diagonal(x, offset), -1, /*keepdims=*/false, dtype);
  });
}

Expr MatrixPower(const Expr& x, int64_t n) {
  return Operation("MatrixPower", {x}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(ArithmeticDType({x}).status());
    STRIDA_RETURN_IF_ERROR(CheckRankAtLeast(x, 2));
    if (graph::Rows(x) != graph::Columns(x)) {
      return Invalid("the matrices of ", Describe(x), " are not square");
    }
    if (n == 0) {
      return BroadcastTo(Eye(graph::Rows(x), x.dtype(), x.device()), x.shape());
    }
    Expr square = n < 0 ? Inv(x) : x;
    std::optional<Expr> product;
    const auto bits = static_cast<uint64_t>(n);
    for (uint64_t rest = n < 0 ? 0 - bits : bits;; rest /= 2) {
      if (rest % 2 == 1) product = product ? MatMul(*product, square) : square;
      if (rest == 1) return *product;
      square = MatMul(square, square);
    }
  });
}

}  // namespace strida::linalg
