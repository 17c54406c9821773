#ifndef STRIDA_TENSOR_OPS_TRANSCENDENTAL_H_
#define STRIDA_TENSOR_OPS_TRANSCENDENTAL_H_

// Elementwise roots, exponentials and trigonometry, with C's special cases and
// branch cuts. An integer operand becomes the smallest float that holds it. The
// functions of one operand take complex numbers too, except Erf.

#include "strida/tensor/expr.h"

namespace strida {

// The principal square root.
Expr Sqrt(const Expr& x);
// sqrt(x * x + y * y), with no needless overflow or underflow.
Expr Hypot(const Expr& x, const Expr& y);

// e to the power x.
Expr Exp(const Expr& x);
// Exp(x) - 1, accurate near 0.
Expr Expm1(const Expr& x);
// The natural logarithm.
Expr Log(const Expr& x);
// Log(1 + x), accurate near 0.
Expr Log1p(const Expr& x);
// The logarithm to base 2.
Expr Log2(const Expr& x);
// The logarithm to base 10.
Expr Log10(const Expr& x);
// Log(Exp(x) + Exp(y)), with no needless overflow.
Expr LogAddExp(const Expr& x, const Expr& y);
// The error function.
Expr Erf(const Expr& x);

// The sine of radians.
Expr Sin(const Expr& x);
// The cosine of radians.
Expr Cos(const Expr& x);
// The tangent of radians.
Expr Tan(const Expr& x);
// The inverse sine, in [-pi/2, pi/2].
Expr Asin(const Expr& x);
// The inverse cosine, in [0, pi].
Expr Acos(const Expr& x);
// The inverse tangent, in [-pi/2, pi/2].
Expr Atan(const Expr& x);
// The angle of the point (x, y), in [-pi, pi].
Expr Atan2(const Expr& y, const Expr& x);

// The hyperbolic sine.
Expr Sinh(const Expr& x);
// The hyperbolic cosine.
Expr Cosh(const Expr& x);
// The hyperbolic tangent.
Expr Tanh(const Expr& x);
// The inverse hyperbolic sine.
Expr Asinh(const Expr& x);
// The inverse hyperbolic cosine, which is not negative.
Expr Acosh(const Expr& x);
// The inverse hyperbolic tangent.
Expr Atanh(const Expr& x);

}  // namespace strida

#endif  // STRIDA_TENSOR_OPS_TRANSCENDENTAL_H_
