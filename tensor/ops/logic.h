#ifndef STRIDA_TENSOR_OPS_LOGIC_H_
#define STRIDA_TENSOR_OPS_LOGIC_H_

// Elementwise comparisons, logic and bit operations. Operands broadcast and
// promote, but any two integers compare exactly.

#include "strida/tensor/expr.h"

namespace strida {

// x == y, which is false for NaN.
Expr Equal(const Expr& x, const Expr& y);
// x != y, which is true for NaN.
Expr NotEqual(const Expr& x, const Expr& y);
// x < y. Like the next three, refuses complex numbers.
Expr Less(const Expr& x, const Expr& y);
// x <= y.
Expr LessEqual(const Expr& x, const Expr& y);
// x > y.
Expr Greater(const Expr& x, const Expr& y);
// x >= y.
Expr GreaterEqual(const Expr& x, const Expr& y);

// NumPy's rule: |x - y| <= absolute + relative * |y|, or else x == y.
struct Tolerance {
  double relative = 1e-5;
  double absolute = 1e-8;
  bool equal_nan = false;
};
// Whether each of `x` is within `tolerance` of `y`.
Expr IsClose(const Expr& x, const Expr& y, const Tolerance& tolerance = {});
// Whether all are, as a bool of rank 0.
Expr AllClose(const Expr& x, const Expr& y, const Tolerance& tolerance = {});

// Whether `x`, or either of its parts, is NaN.
Expr IsNan(const Expr& x);
// Whether `x`, or either of its parts, is infinite.
Expr IsInf(const Expr& x);
// Whether `x` is neither.
Expr IsFinite(const Expr& x);
// Whether the sign bit is set, as it is for -0.
Expr SignBit(const Expr& x);

// Whether both are true. In these four, whatever is not 0 is true.
Expr LogicalAnd(const Expr& x, const Expr& y);
// Whether either is true.
Expr LogicalOr(const Expr& x, const Expr& y);
// Whether exactly one is true.
Expr LogicalXor(const Expr& x, const Expr& y);
// Whether `x` is false.
Expr LogicalNot(const Expr& x);
// `x` where `condition` is not 0, and otherwise `y`.
Expr Where(const Expr& condition, const Expr& x, const Expr& y);

// x & y, of integers or bool.
Expr BitwiseAnd(const Expr& x, const Expr& y);
// x | y, of integers or bool.
Expr BitwiseOr(const Expr& x, const Expr& y);
// x ^ y, of integers or bool.
Expr BitwiseXor(const Expr& x, const Expr& y);
// ~x of an integer, and !x of a bool.
Expr BitwiseInvert(const Expr& x);
// x << count. A count that is negative or too large shifts every bit out.
Expr BitwiseLeftShift(const Expr& x, const Expr& count);
// x >> count, keeping the sign, with the same rule for the count.
Expr BitwiseRightShift(const Expr& x, const Expr& count);

inline Expr operator==(const Expr& x, const Expr& y) { return Equal(x, y); }
inline Expr operator!=(const Expr& x, const Expr& y) { return NotEqual(x, y); }
inline Expr operator<(const Expr& x, const Expr& y) { return Less(x, y); }
inline Expr operator<=(const Expr& x, const Expr& y) { return LessEqual(x, y); }
inline Expr operator>(const Expr& x, const Expr& y) { return Greater(x, y); }
inline Expr operator>=(const Expr& x, const Expr& y) {
  return GreaterEqual(x, y);
}
inline Expr operator&(const Expr& x, const Expr& y) { return BitwiseAnd(x, y); }
inline Expr operator|(const Expr& x, const Expr& y) { return BitwiseOr(x, y); }
inline Expr operator^(const Expr& x, const Expr& y) { return BitwiseXor(x, y); }
inline Expr operator~(const Expr& x) { return BitwiseInvert(x); }

}  // namespace strida

#endif  // STRIDA_TENSOR_OPS_LOGIC_H_
