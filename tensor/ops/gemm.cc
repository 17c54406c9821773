#include "strida/tensor/gemm.h"

#include <algorithm>
#include <utility>

#include "absl/status/status.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/creation.h"
#include "strida/tensor/ops/dtypes.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/linalg.h"
#include "strida/tensor/tensor.h"
#include "strida/tensor/tensor_mutable.h"

namespace strida {
namespace {

using internal::TypeString;

bool Equals(const Scalar& scalar, double value) {
  return scalar.real() == value && scalar.imag() == 0;
}

absl::Status Accumulate(const Scalar& alpha, const TensorView<>& a,
                        const TensorView<>& b, const Scalar& beta,
                        const TensorMut<>& out) {
  // f16 and bf16 stay in f32 until the one rounding at the end.
  Expr result = IsNarrowFloat(a.dtype()) ? graph::Product(a, b) : MatMul(a, b);
  STRIDA_RETURN_IF_ERROR(result.status());
  if (Equals(alpha, 0)) result = ZerosLike(result);
  if (!Equals(alpha, 1)) result = result * alpha;
  if (!Equals(beta, 0)) result = result + AsType(out, result.dtype()) * beta;
  return Assign(out, result);
}

absl::Status RunGemm(const Scalar& alpha, const TensorView<>& a,
                     const TensorView<>& b, const Scalar& beta,
                     const TensorMut<>& out) {
  if (a.rank() != 2 || b.rank() != 2 || a.shape()[1] != b.shape()[0] ||
      out.shape() != Shape{a.shape()[0], b.shape()[1]} ||
      a.dtype() != out.dtype() || b.dtype() != out.dtype()) {
    return internal::Invalid("cannot multiply ",
                             TypeString(a.dtype(), a.shape()), " by ",
                             TypeString(b.dtype(), b.shape()), " into ",
                             TypeString(out.dtype(), out.shape()));
  }
  for (const Scalar& factor : {alpha, beta}) {
    if (factor.kind() > std::max(KindOf(out.dtype()), DTypeKind::kSigned)) {
      return internal::Invalid("the factor ", factor, " is not of the kind of ",
                               out.dtype());
    }
  }
  STRIDA_ASSIGN_OR_RETURN(auto work, TensorMutable<>::Preferring(out));
  if (work.c_prefer()) {
    STRIDA_RETURN_IF_ERROR(Accumulate(alpha, a, b, beta, work.ViewMut()));
  } else {
    // A column-major product is the row-major product of the transposes.
    work = std::move(work).IntoReverseAxes();
    STRIDA_RETURN_IF_ERROR(
        Accumulate(alpha, b.Transpose(), a.Transpose(), beta, work.ViewMut()));
  }
  return std::move(work).CloneToMut().status();
}

}  // namespace

absl::Status Gemm(const Scalar& alpha, const TensorView<>& a,
                  const TensorView<>& b, const Scalar& beta,
                  const TensorMut<>& out) {
  return internal::Annotate("Gemm", RunGemm(alpha, a, b, beta, out));
}

}  // namespace strida
