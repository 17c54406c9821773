#ifndef STRIDA_TENSOR_OPS_ARITHMETIC_H_
#define STRIDA_TENSOR_OPS_ARITHMETIC_H_

// Elementwise arithmetic. Operands broadcast and promote, and integers wrap.

#include <optional>

#include "strida/tensor/expr.h"

namespace strida {

// x + y; for bool, x or y.
Expr Add(const Expr& x, const Expr& y);
// x - y.
Expr Subtract(const Expr& x, const Expr& y);
// x * y; for bool, x and y.
Expr Multiply(const Expr& x, const Expr& y);
// x / y; integers give f64.
Expr Divide(const Expr& x, const Expr& y);
// The quotient rounded down, as Python's //. An integer divided by 0 gives 0.
Expr FloorDivide(const Expr& x, const Expr& y);
// What FloorDivide leaves, with y's sign. An integer divided by 0 leaves 0.
Expr Remainder(const Expr& x, const Expr& y);
// C's remainder, with x's sign. An integer divided by 0 leaves 0.
Expr Fmod(const Expr& x, const Expr& y);
// x to the power y. An integer to a negative power is truncated toward 0.
Expr Pow(const Expr& x, const Expr& y);

// -x.
Expr Negative(const Expr& x);
// +x.
Expr Positive(const Expr& x);
// The magnitude, which is real.
Expr Abs(const Expr& x);
// -1, 0, 1 or NaN; for a complex number, x / |x|.
Expr Sign(const Expr& x);
// x * x.
Expr Square(const Expr& x);
// 1 / x, as Divide gives it.
Expr Reciprocal(const Expr& x);

// The smaller of each pair, or NaN if either is.
Expr Minimum(const Expr& x, const Expr& y);
// The larger of each pair, or NaN if either is.
Expr Maximum(const Expr& x, const Expr& y);
// `x` limited to [min, max], in its own dtype. `{}` leaves a bound out.
Expr Clip(const Expr& x, const std::optional<Expr>& min,
          const std::optional<Expr>& max = {});

// Rounds down. Like the next three, leaves integers as they are.
Expr Floor(const Expr& x);
// Rounds up.
Expr Ceil(const Expr& x);
// Rounds toward zero.
Expr Trunc(const Expr& x);
// Rounds to the nearest integer, ties to even; each part of a complex number.
Expr Round(const Expr& x);

// x's magnitude with y's sign.
Expr CopySign(const Expr& x, const Expr& y);
// The next number after `x` in the direction of `y`.
Expr NextAfter(const Expr& x, const Expr& y);

// real + imag * i, as c64 or c128.
Expr Complex(const Expr& real, const Expr& imag);
// The real part.
Expr Real(const Expr& x);
// The imaginary part, which is 0 for a real dtype.
Expr Imag(const Expr& x);
// The complex conjugate.
Expr Conj(const Expr& x);

inline Expr operator+(const Expr& x, const Expr& y) { return Add(x, y); }
inline Expr operator-(const Expr& x, const Expr& y) { return Subtract(x, y); }
inline Expr operator*(const Expr& x, const Expr& y) { return Multiply(x, y); }
inline Expr operator/(const Expr& x, const Expr& y) { return Divide(x, y); }
inline Expr operator%(const Expr& x, const Expr& y) { return Remainder(x, y); }
inline Expr operator-(const Expr& x) { return Negative(x); }

}  // namespace strida

#endif  // STRIDA_TENSOR_OPS_ARITHMETIC_H_
