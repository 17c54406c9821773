#include "strida/tensor/ops/linalg.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/axes.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/internal/complex_math.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/reduction.h"

namespace strida {
namespace {

using formula::Term;
using internal::ArithmeticDType;
using internal::Arrange;
using internal::AxesExcept;
using internal::AxesOf;
using internal::AxisLast;
using internal::AxisOf;
using internal::AxisRange;
using internal::Cast;
using internal::Chain;
using internal::CheckRankAtLeast;
using internal::CountAlong;
using internal::Describe;
using internal::Extents;
using internal::Invalid;
using internal::kUnitAxis;
using internal::Operation;

// The matrix product in `dtype`, as a reduction over [..., m, k, n].
Expr SumOfProducts(const Expr& a, const Expr& b, DType dtype) {
  const Expr left = Arrange(a, Chain({AxisRange(0, a.rank()), {kUnitAxis}}));
  const Expr right = Arrange(b, Chain({AxisRange(0, b.rank() - 2),
                                       {kUnitAxis},
                                       AxisRange(b.rank() - 2, b.rank())}));
  return Sum(Cast(left, dtype) * Cast(right, dtype), -2, /*keepdims=*/false,
             dtype);
}

// [..., m, k] by [..., k, n], of one dtype, which the result has too.
Expr MatrixProduct(const Expr& a, const Expr& b) {
  const DType dtype = a.dtype();
  if (IsComplex(dtype)) {
    const formula::Pair z = Parts(Term(a));
    const formula::Pair w = Parts(Term(b));
    return graph::MakeComplex(
        graph::Product(z.re, w.re) - graph::Product(z.im, w.im),
        graph::Product(z.re, w.im) + graph::Product(z.im, w.re));
  }
  // Integers wrap alike whatever their sign, and a sum of truths in f32 is
  // never rounded to 0.
  DType operands = dtype == DType::kBool ? DType::kF32 : dtype;
  if (IsInteger(dtype))
    operands = SizeOf(dtype) == 8 ? DType::kI64 : DType::kI32;
  // With a vector, each element is used once, so the casts had better fuse. A
  // product does that by itself only for bytes.
  const bool has_vector =
      a.ok() && b.ok() &&
      (a.shape()[a.rank() - 2] == 1 || b.shape()[b.rank() - 1] == 1);
  if (has_vector && IsInteger(dtype) && SizeOf(dtype) == 2 &&
      std::max(a.rank(), b.rank()) < kMaxRank) {
    return Cast(SumOfProducts(a, b, operands), dtype);
  }
  return Cast(graph::Product(Cast(a, operands), Cast(b, operands)), dtype);
}

absl::Status CheckContracts(const Expr& a, int64_t a_axis, const Expr& b,
                            int64_t b_axis) {
  if (a.shape()[a_axis] == b.shape()[b_axis]) return absl::OkStatus();
  return Invalid("cannot contract ", Describe(a), " with ", Describe(b), ": ",
                 a.shape()[a_axis], " != ", b.shape()[b_axis]);
}

// OK if the axes of `a` and `b` that are not multiplied broadcast.
absl::Status CheckBatches(const Expr& a, const Dims& a_axes, const Expr& b,
                          const Dims& b_axes) {
  if (BroadcastShapes(Extents(a, a_axes), Extents(b, b_axes)).ok()) {
    return absl::OkStatus();
  }
  return Invalid("cannot broadcast the batch axes of ", Describe({a, b}));
}

Expr Contraction(const Expr& a, const Expr& b, const Dims& a_axes,
                 const Dims& b_axes) {
  STRIDA_ASSIGN_OR_RETURN(const DType dtype, ArithmeticDType({a, b}));
  if (a_axes.size() != b_axes.size()) {
    return Invalid("cannot contract ", a_axes.size(), " axes of ", Describe(a),
                   " with ", b_axes.size(), " of ", Describe(b));
  }
  for (size_t i = 0; i < a_axes.size(); ++i) {
    STRIDA_RETURN_IF_ERROR(CheckContracts(a, a_axes[i], b, b_axes[i]));
  }
  const Dims rows = AxesExcept(a.rank(), a_axes);
  const Dims columns = AxesExcept(b.rank(), b_axes);
  if (a_axes.empty()) {
    return graph::Reshape(Cast(a, dtype),
                          Chain({a.shape().dims(), Dims(b.rank(), 1)})) *
           Cast(b, dtype);
  }
  const int64_t depth = CountAlong(a, a_axes);
  const Expr left =
      graph::Reshape(Arrange(Cast(a, dtype), Chain({rows, a_axes})),
                     {CountAlong(a, rows), depth});
  const Expr right =
      graph::Reshape(Arrange(Cast(b, dtype), Chain({b_axes, columns})),
                     {depth, CountAlong(b, columns)});
  return graph::Reshape(MatrixProduct(left, right),
                        Chain({Extents(a, rows), Extents(b, columns)}));
}

}  // namespace

Expr MatMul(const Expr& a, const Expr& b) {
  return Operation("MatMul", {a, b}, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const DType dtype, ArithmeticDType({a, b}));
    STRIDA_RETURN_IF_ERROR(CheckRankAtLeast(a, 1));
    STRIDA_RETURN_IF_ERROR(CheckRankAtLeast(b, 1));
    STRIDA_RETURN_IF_ERROR(
        CheckContracts(a, a.rank() - 1, b, std::max(b.rank() - 2, 0)));
    STRIDA_RETURN_IF_ERROR(CheckBatches(a, AxisRange(0, a.rank() - 2), b,
                                        AxisRange(0, b.rank() - 2)));
    Expr product = MatrixProduct(
        Cast(a.rank() == 1 ? Arrange(a, {kUnitAxis, 0}) : a, dtype),
        Cast(b.rank() == 1 ? Arrange(b, {0, kUnitAxis}) : b, dtype));
    if (!product.ok() || (a.rank() > 1 && b.rank() > 1)) return product;
    Dims dims = product.shape().dims();
    if (a.rank() == 1) dims.erase(dims.end() - 2);
    if (b.rank() == 1) dims.pop_back();
    return graph::Reshape(product, dims);
  });
}

Expr VecDot(const Expr& a, const Expr& b, int64_t axis) {
  return Operation("VecDot", {a, b}, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const DType dtype, ArithmeticDType({a, b}));
    STRIDA_ASSIGN_OR_RETURN(const int a_axis, AxisOf(a, axis));
    STRIDA_ASSIGN_OR_RETURN(const int b_axis, AxisOf(b, axis));
    STRIDA_RETURN_IF_ERROR(CheckContracts(a, a_axis, b, b_axis));
    STRIDA_RETURN_IF_ERROR(CheckBatches(a, AxesExcept(a.rank(), {a_axis}), b,
                                        AxesExcept(b.rank(), {b_axis})));
    const DType wide = internal::ComputeDType(dtype);
    const Expr terms =
        Conj(Cast(AxisLast(a, a_axis), wide)) * Cast(AxisLast(b, b_axis), wide);
    return Cast(Sum(terms, -1, /*keepdims=*/false, wide), dtype);
  });
}

Expr TensorDot(const Expr& a, const Expr& b, int64_t count) {
  return Operation("TensorDot", {a, b}, [&]() -> Expr {
    if (count < 0 || count > std::min(a.rank(), b.rank())) {
      return Invalid("cannot contract ", count, " axes of ", Describe({a, b}));
    }
    return Contraction(a, b, AxisRange(a.rank() - count, a.rank()),
                       AxisRange(0, count));
  });
}

Expr TensorDot(const Expr& a, const Expr& b, const Integers& a_axes,
               const Integers& b_axes) {
  return Operation("TensorDot", {a, b}, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const Dims left, AxesOf(a, a_axes));
    STRIDA_ASSIGN_OR_RETURN(const Dims right, AxesOf(b, b_axes));
    return Contraction(a, b, left, right);
  });
}

}  // namespace strida
