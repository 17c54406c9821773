#ifndef STRIDA_TENSOR_OPS_INTERNAL_COMPLEX_MATH_H_
#define STRIDA_TENSOR_OPS_INTERNAL_COMPLEX_MATH_H_

// The functions of c64 and c128, as formulas over their parts, with the special
// cases and branch cuts of C's Annex G. The sign of a zero picks a cut's side.

#include "strida/tensor/graph/formula.h"

namespace strida::formula {

// A complex number's parts.
struct Pair {
  Term re;
  Term im;
};
Pair Parts(const Term& z);
Term Joined(const Pair& z);

namespace complex {

Pair Add(const Pair& z, const Pair& w);
Pair Subtract(const Pair& z, const Pair& w);
Pair Multiply(const Pair& z, const Pair& w);
Pair Divide(const Pair& z, const Pair& w);
Pair Pow(const Pair& z, const Pair& w);

Pair Negative(const Pair& z);
Pair Conj(const Pair& z);
Pair Round(const Pair& z);
Pair Square(const Pair& z);
Pair Reciprocal(const Pair& z);
Pair Sign(const Pair& z);
Pair Sqrt(const Pair& z);
Pair Exp(const Pair& z);
Pair Expm1(const Pair& z);
Pair Log(const Pair& z);
Pair Log1p(const Pair& z);
Pair Log2(const Pair& z);
Pair Log10(const Pair& z);

Pair Sin(const Pair& z);
Pair Cos(const Pair& z);
Pair Tan(const Pair& z);
Pair Asin(const Pair& z);
Pair Acos(const Pair& z);
Pair Atan(const Pair& z);
Pair Sinh(const Pair& z);
Pair Cosh(const Pair& z);
Pair Tanh(const Pair& z);
Pair Asinh(const Pair& z);
Pair Acosh(const Pair& z);
Pair Atanh(const Pair& z);

// These give a real number or a bool.
inline Term Real(const Pair& z) { return z.re; }
inline Term Imag(const Pair& z) { return z.im; }
Term Abs(const Pair& z);
Term IsNan(const Pair& z);
Term IsInf(const Pair& z);
Term IsFinite(const Pair& z);
Term Equal(const Pair& z, const Pair& w);
Term NotEqual(const Pair& z, const Pair& w);

}  // namespace complex
}  // namespace strida::formula

#endif  // STRIDA_TENSOR_OPS_INTERNAL_COMPLEX_MATH_H_
