#ifndef STRIDA_TENSOR_OPS_INTERNAL_PROMOTION_H_
#define STRIDA_TENSOR_OPS_INTERNAL_PROMOTION_H_

// Which dtype an operation computes in, and getting operands into it.

#include <cstdint>

#include "absl/numeric/int128.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/ops/internal/operands.h"

namespace strida::internal {

// The dtype that two dtypes that compute promote to.
DType Promote(DType a, DType b);
// The dtype that `operands` promote to, in which a C++ number counts by its
// kind alone. A storage-only dtype goes only with itself and with numbers.
absl::StatusOr<DType> CommonDType(const Operands& operands);
// The same, refusing storage-only dtypes.
absl::StatusOr<DType> ArithmeticDType(const Operands& operands);
// The same, refusing complex ones too.
absl::StatusOr<DType> RealDType(const Operands& operands);
// The same, made a float as ToFloat does.
absl::StatusOr<DType> FloatDType(const Operands& operands);

// For bool or an integer, the smallest float that holds it; else `dtype`.
DType ToFloat(DType dtype);
// What reductions, scans and sorts hold `dtype` in: 32 bits or more.
DType WideDType(DType dtype);
inline bool IsIntegral(DType dtype) {
  return KindOf(dtype) < DTypeKind::kFloat;
}

// OK unless `x` is of a later kind than `target`, counting all integers as one.
absl::Status CheckKindFits(const Expr& x, const Expr& target);

// `x` as `dtype`. A C++ integer must fit in it.
Expr Cast(const Expr& x, DType dtype);
Expr CastScalar(const Scalar& value, DType dtype);
// `x` as its WideDType.
Expr Widen(const Expr& x);
// Whether each element is not 0.
Expr Truth(const Expr& x);

// The value of a bool or an integer.
absl::int128 IntegerValue(const Scalar& value);
// Whether the integer `dtype` holds `value`.
bool Holds(DType dtype, absl::int128 value);

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_OPS_INTERNAL_PROMOTION_H_
