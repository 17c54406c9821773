#ifndef STRIDA_TENSOR_OPS_DTYPES_H_
#define STRIDA_TENSOR_OPS_DTYPES_H_

// Casts, and questions about dtypes. docs/numpy.md has the promotion rules.

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"

namespace strida {

// `x` cast to any dtype, rounding once. Float to integer truncates and
// saturates, with NaN giving 0; complex to real keeps the real part.
Expr AsType(const Expr& x, DType dtype);
// The same bits as another dtype of the same size, other than bool or complex.
Expr Reinterpret(const Expr& x, DType dtype);

// The dtype that two dtypes promote to. Storage-only ones do not promote.
absl::StatusOr<DType> ResultType(DType a, DType b);
// The same for one or more operands, which may be C++ numbers.
absl::StatusOr<DType> ResultType(absl::Span<const Expr> operands);
// Whether promotion takes `from` to `to`.
bool CanCast(DType from, DType to);
// Whether `dtype` is "bool", "signed integer", "unsigned integer", "integral",
// "real floating", "complex floating" or "numeric".
absl::StatusOr<bool> IsDType(DType dtype, std::string_view kind);

struct FloatInfo {
  int bits;
  double eps;  // From 1 to the next number.
  double max;
  double min;  // The most negative finite number.
  double smallest_normal;
  DType dtype;  // The real type described.
};
// The limits of f16, bf16, f32 or f64, or of the parts of c64 or c128.
absl::StatusOr<FloatInfo> FInfo(DType dtype);

struct IntegerInfo {
  int bits;
  uint64_t max;
  int64_t min;
  DType dtype;
};
// The limits of an integer dtype.
absl::StatusOr<IntegerInfo> IInfo(DType dtype);

}  // namespace strida

#endif  // STRIDA_TENSOR_OPS_DTYPES_H_
