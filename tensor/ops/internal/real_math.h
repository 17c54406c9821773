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
inline double ByPrecision(const Value& x, double f32, double f64) {
  return x.dtype() == DType::kF32 ? f32 : f64;
}

Value IsNan(const Value& x);
Value IsInf(const Value& x);
Value IsFinite(const Value& x);
Value SignBit(const Value& x);
// `magnitude` may be a C++ number.
Value CopySign(const Value& magnitude, const Value& sign);
// Also of f16 and bf16.
Value NextAfter(const Value& x, const Value& y);

// These three take integers too.
Value Sign(const Value& x);
Value FloorDivide(const Value& x, const Value& y);
Value FloorRemainder(const Value& x, const Value& y);

// An even power of two which brings the larger of `x` and `y` to where its
// square neither overflows nor underflows; 1 for ordinary numbers.
Value SafeScale(const Value& x, const Value& y);
Value Hypot(const Value& x, const Value& y);
Value LogAddExp(const Value& x, const Value& y);

// A number as `value * factor`, where the product may overflow although a
// multiple of it would not. The factor is 1 for ordinary numbers.
struct Factored {
  Value Times(const Value& y) const { return value * y * factor; }
  Value value;
  Value factor;
};
Factored FactoredExp(const Value& x);
Factored FactoredSinh(const Value& x);
Factored FactoredCosh(const Value& x);

Value Asin(const Value& x);
Value Acos(const Value& x);
Value Atan(const Value& x);
Value Sinh(const Value& x);
Value Cosh(const Value& x);
Value Asinh(const Value& x);
Value Acosh(const Value& x);
Value Atanh(const Value& x);

}  // namespace strida::formula

#endif  // STRIDA_TENSOR_OPS_INTERNAL_REAL_MATH_H_
