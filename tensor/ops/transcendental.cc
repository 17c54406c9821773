#include "strida/tensor/ops/transcendental.h"

#include <string_view>

#include "strida/tensor/expr.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/ops/internal/complex_math.h"
#include "strida/tensor/ops/internal/elementwise.h"
#include "strida/tensor/ops/internal/real_math.h"

namespace strida {
namespace {

using formula::Op;
using formula::Term;
using internal::Call;
using internal::Lift;
using internal::OfParts;
using internal::Rule;

namespace complex = formula::complex;

// A function that extends from the real numbers to the complex ones.
Expr OfFloats(std::string_view name, Rule<Term> of_real,
              Rule<Term>::Formula of_complex, const Expr& x) {
  return Call({.name = name,
               .lift = Lift::kToFloat,
               .real = of_real,
               .complex = of_complex},
              x);
}

}  // namespace

Expr Sqrt(const Expr& x) {
  return OfFloats("Sqrt", Op::kSqrt, OfParts<complex::Sqrt>, x);
}

Expr Exp(const Expr& x) {
  return OfFloats("Exp", Op::kExp, OfParts<complex::Exp>, x);
}

Expr Expm1(const Expr& x) {
  return OfFloats("Expm1", Op::kExpm1, OfParts<complex::Expm1>, x);
}

Expr Log(const Expr& x) {
  return OfFloats("Log", Op::kLog, OfParts<complex::Log>, x);
}

Expr Log1p(const Expr& x) {
  return OfFloats("Log1p", Op::kLog1p, OfParts<complex::Log1p>, x);
}

Expr Log2(const Expr& x) {
  return OfFloats("Log2", Op::kLog2, OfParts<complex::Log2>, x);
}

Expr Log10(const Expr& x) {
  return OfFloats("Log10", Op::kLog10, OfParts<complex::Log10>, x);
}

Expr Sin(const Expr& x) {
  return OfFloats("Sin", Op::kSin, OfParts<complex::Sin>, x);
}

Expr Cos(const Expr& x) {
  return OfFloats("Cos", Op::kCos, OfParts<complex::Cos>, x);
}

Expr Tan(const Expr& x) {
  return OfFloats("Tan", Op::kTan, OfParts<complex::Tan>, x);
}

Expr Tanh(const Expr& x) {
  return OfFloats("Tanh", Op::kTanh, OfParts<complex::Tanh>, x);
}

Expr Asin(const Expr& x) {
  return OfFloats("Asin", formula::Asin, OfParts<complex::Asin>, x);
}

Expr Acos(const Expr& x) {
  return OfFloats("Acos", formula::Acos, OfParts<complex::Acos>, x);
}

Expr Atan(const Expr& x) {
  return OfFloats("Atan", formula::Atan, OfParts<complex::Atan>, x);
}

Expr Sinh(const Expr& x) {
  return OfFloats("Sinh", formula::Sinh, OfParts<complex::Sinh>, x);
}

Expr Cosh(const Expr& x) {
  return OfFloats("Cosh", formula::Cosh, OfParts<complex::Cosh>, x);
}

Expr Asinh(const Expr& x) {
  return OfFloats("Asinh", formula::Asinh, OfParts<complex::Asinh>, x);
}

Expr Acosh(const Expr& x) {
  return OfFloats("Acosh", formula::Acosh, OfParts<complex::Acosh>, x);
}

Expr Atanh(const Expr& x) {
  return OfFloats("Atanh", formula::Atanh, OfParts<complex::Atanh>, x);
}

Expr Erf(const Expr& x) {
  return Call({.name = "Erf", .lift = Lift::kToFloat, .real = Op::kErf}, x);
}

Expr Atan2(const Expr& y, const Expr& x) {
  return Call({.name = "Atan2", .lift = Lift::kToFloat, .real = Op::kAtan2}, y,
              x);
}

Expr Hypot(const Expr& x, const Expr& y) {
  return Call({.name = "Hypot", .lift = Lift::kToFloat, .real = formula::Hypot},
              x, y);
}

Expr LogAddExp(const Expr& x, const Expr& y) {
  return Call(
      {.name = "LogAddExp", .lift = Lift::kToFloat, .real = formula::LogAddExp},
      x, y);
}

}  // namespace strida
