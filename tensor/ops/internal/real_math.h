#ifndef STRIDA_TENSOR_OPS_INTERNAL_REAL_MATH_H_
#define STRIDA_TENSOR_OPS_INTERNAL_REAL_MATH_H_

// The functions of f32 and f64 that backends need not have, within a few ULP
// over the whole range and with C's special cases.

#include <limits>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/graph/formula.h"

namespace strida::formula {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Whichever suits x's precision.
inline double ByPrecision(const Term& x, double f32, double f64) {
  return x.dtype() == DType::kF32 ? f32 : f64;
}

Term IsNan(const Term& x);
Term IsInf(const Term& x);
Term IsFinite(const Term& x);
Term SignBit(const Term& x);
// `magnitude` may be a C++ number.
Term CopySign(const Term& magnitude, const Term& sign);
// Also of f16 and bf16.
Term NextAfter(const Term& x, const Term& y);

// These three take integers too.
Term Sign(const Term& x);
Term FloorDivide(const Term& x, const Term& y);
Term FloorRemainder(const Term& x, const Term& y);

// An even power of two which brings the larger of `x` and `y` to where its
// square neither overflows nor underflows; 1 for ordinary numbers.
Term SafeScale(const Term& x, const Term& y);
Term Hypot(const Term& x, const Term& y);
Term LogAddExp(const Term& x, const Term& y);

// A number as `value * factor`, where the product may overflow although a
// multiple of it would not. The factor is 1 for ordinary numbers.
struct Factored {
  Term Times(const Term& y) const { return value * y * factor; }
  Term value;
  Term factor;
};
Factored FactoredExp(const Term& x);
Factored FactoredSinh(const Term& x);
Factored FactoredCosh(const Term& x);

Term Asin(const Term& x);
Term Acos(const Term& x);
Term Atan(const Term& x);
Term Sinh(const Term& x);
Term Cosh(const Term& x);
Term Asinh(const Term& x);
Term Acosh(const Term& x);
Term Atanh(const Term& x);

}  // namespace strida::formula

#endif  // STRIDA_TENSOR_OPS_INTERNAL_REAL_MATH_H_
