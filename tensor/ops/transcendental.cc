#include "strida/tensor/ops/transcendental.h"

#include "strida/tensor/expr.h"
#include "strida/tensor/ops/internal/complex_math.h"
#include "strida/tensor/ops/internal/elementwise.h"
#include "strida/tensor/ops/internal/formula.h"
#include "strida/tensor/ops/internal/real_math.h"

namespace strida {

using formula::Op;
using internal::Binary;
using internal::Call;
using internal::Lift;
using internal::OfParts;
using internal::Unary;

namespace complex = formula::complex;

Expr Sqrt(const Expr& x) {
  static constexpr Unary kRow = {.name = "Sqrt",
                                 .lift = Lift::kToFloat,
                                 .real = Op::kSqrt,
                                 .complex = OfParts<complex::Sqrt>};
  return Call(kRow, x);
}

Expr Exp(const Expr& x) {
  static constexpr Unary kRow = {.name = "Exp",
                                 .lift = Lift::kToFloat,
                                 .real = Op::kExp,
                                 .complex = OfParts<complex::Exp>};
  return Call(kRow, x);
}

Expr Expm1(const Expr& x) {
  static constexpr Unary kRow = {.name = "Expm1",
                                 .lift = Lift::kToFloat,
                                 .real = Op::kExpm1,
                                 .complex = OfParts<complex::Expm1>};
  return Call(kRow, x);
}

Expr Log(const Expr& x) {
  static constexpr Unary kRow = {.name = "Log",
                                 .lift = Lift::kToFloat,
                                 .real = Op::kLog,
                                 .complex = OfParts<complex::Log>};
  return Call(kRow, x);
}

Expr Log1p(const Expr& x) {
  static constexpr Unary kRow = {.name = "Log1p",
                                 .lift = Lift::kToFloat,
                                 .real = Op::kLog1p,
                                 .complex = OfParts<complex::Log1p>};
  return Call(kRow, x);
}

Expr Log2(const Expr& x) {
  static constexpr Unary kRow = {.name = "Log2",
                                 .lift = Lift::kToFloat,
                                 .real = Op::kLog2,
                                 .complex = OfParts<complex::Log2>};
  return Call(kRow, x);
}

Expr Log10(const Expr& x) {
  static constexpr Unary kRow = {.name = "Log10",
                                 .lift = Lift::kToFloat,
                                 .real = Op::kLog10,
                                 .complex = OfParts<complex::Log10>};
  return Call(kRow, x);
}

Expr Sin(const Expr& x) {
  static constexpr Unary kRow = {.name = "Sin",
                                 .lift = Lift::kToFloat,
                                 .real = Op::kSin,
                                 .complex = OfParts<complex::Sin>};
  return Call(kRow, x);
}

Expr Cos(const Expr& x) {
  static constexpr Unary kRow = {.name = "Cos",
                                 .lift = Lift::kToFloat,
                                 .real = Op::kCos,
                                 .complex = OfParts<complex::Cos>};
  return Call(kRow, x);
}

Expr Tan(const Expr& x) {
  static constexpr Unary kRow = {.name = "Tan",
                                 .lift = Lift::kToFloat,
                                 .real = Op::kTan,
                                 .complex = OfParts<complex::Tan>};
  return Call(kRow, x);
}

Expr Tanh(const Expr& x) {
  static constexpr Unary kRow = {.name = "Tanh",
                                 .lift = Lift::kToFloat,
                                 .real = Op::kTanh,
                                 .complex = OfParts<complex::Tanh>};
  return Call(kRow, x);
}

Expr Asin(const Expr& x) {
  static constexpr Unary kRow = {.name = "Asin",
                                 .lift = Lift::kToFloat,
                                 .real = formula::Asin,
                                 .complex = OfParts<complex::Asin>};
  return Call(kRow, x);
}

Expr Acos(const Expr& x) {
  static constexpr Unary kRow = {.name = "Acos",
                                 .lift = Lift::kToFloat,
                                 .real = formula::Acos,
                                 .complex = OfParts<complex::Acos>};
  return Call(kRow, x);
}

Expr Atan(const Expr& x) {
  static constexpr Unary kRow = {.name = "Atan",
                                 .lift = Lift::kToFloat,
                                 .real = formula::Atan,
                                 .complex = OfParts<complex::Atan>};
  return Call(kRow, x);
}

Expr Sinh(const Expr& x) {
  static constexpr Unary kRow = {.name = "Sinh",
                                 .lift = Lift::kToFloat,
                                 .real = formula::Sinh,
                                 .complex = OfParts<complex::Sinh>};
  return Call(kRow, x);
}

Expr Cosh(const Expr& x) {
  static constexpr Unary kRow = {.name = "Cosh",
                                 .lift = Lift::kToFloat,
                                 .real = formula::Cosh,
                                 .complex = OfParts<complex::Cosh>};
  return Call(kRow, x);
}

Expr Asinh(const Expr& x) {
  static constexpr Unary kRow = {.name = "Asinh",
                                 .lift = Lift::kToFloat,
                                 .real = formula::Asinh,
                                 .complex = OfParts<complex::Asinh>};
  return Call(kRow, x);
}

Expr Acosh(const Expr& x) {
  static constexpr Unary kRow = {.name = "Acosh",
                                 .lift = Lift::kToFloat,
                                 .real = formula::Acosh,
                                 .complex = OfParts<complex::Acosh>};
  return Call(kRow, x);
}

Expr Atanh(const Expr& x) {
  static constexpr Unary kRow = {.name = "Atanh",
                                 .lift = Lift::kToFloat,
                                 .real = formula::Atanh,
                                 .complex = OfParts<complex::Atanh>};
  return Call(kRow, x);
}

Expr Erf(const Expr& x) {
  static constexpr Unary kRow = {
      .name = "Erf", .lift = Lift::kToFloat, .real = Op::kErf};
  return Call(kRow, x);
}

Expr Atan2(const Expr& y, const Expr& x) {
  static constexpr Binary kRow = {
      .name = "Atan2", .lift = Lift::kToFloat, .real = Op::kAtan2};
  return Call(kRow, y, x);
}

Expr Hypot(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = {
      .name = "Hypot", .lift = Lift::kToFloat, .real = formula::Hypot};
  return Call(kRow, x, y);
}

Expr LogAddExp(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = {
      .name = "LogAddExp", .lift = Lift::kToFloat, .real = formula::LogAddExp};
  return Call(kRow, x, y);
}

}  // namespace strida
