#include "strida/tensor/ops/arithmetic.h"

#include <optional>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/dtypes.h"
#include "strida/tensor/ops/internal/complex_math.h"
#include "strida/tensor/ops/internal/elementwise.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/real_math.h"

namespace strida {

using formula::Op;
using formula::Term;
using internal::Binary;
using internal::Call;
using internal::Cast;
using internal::CastScalar;
using internal::CheckKindFits;
using internal::CommonShape;
using internal::FloatDType;
using internal::Gives;
using internal::Holds;
using internal::Identity;
using internal::IsIntegral;
using internal::Lift;
using internal::OfParts;
using internal::Operands;
using internal::Operation;
using internal::RealDType;
using internal::Unary;
using internal::WideDType;

namespace complex = formula::complex;

namespace {

Term Squared(const Term& x) { return x * x; }
Term Cubed(const Term& x) { return x * x * x; }
Term OneOver(const Term& x) { return 1 / x; }
Term ZeroOf(const Term& x) { return Like(x, 0); }
// Formulas of their own, since at a tie their gradients are not Maximum's.
Term AtLeast(const Term& x, const Term& y) { return formula::Maximum(x, y); }
Term AtMost(const Term& x, const Term& y) { return formula::Minimum(x, y); }

// A bound of Clip in x's dtype. An integer beyond that dtype's range saturates.
Expr ClipBound(const Expr& x, const Expr& bound) {
  const DType dtype = x.dtype();
  if (!IsInteger(dtype) || bound.dtype() == dtype) return Cast(bound, dtype);
  const IntegerInfo own = IInfo(dtype).value_or(IntegerInfo{});
  Expr limited = bound;
  if (Holds(bound.dtype(), own.min)) limited = Maximum(limited, own.min);
  if (Holds(bound.dtype(), own.max)) {
    limited = Minimum(limited, CastScalar(own.max, bound.dtype()));
  }
  return Cast(limited, dtype);
}

}  // namespace

Expr Add(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = {.name = "Add",
                                  .boolean = Op::kOr,
                                  .integer = Op::kAdd,
                                  .real = Op::kAdd,
                                  .complex = OfParts<complex::Add>};
  return Call(kRow, x, y);
}

Expr Subtract(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = {.name = "Subtract",
                                  .integer = Op::kSubtract,
                                  .real = Op::kSubtract,
                                  .complex = OfParts<complex::Subtract>};
  return Call(kRow, x, y);
}

Expr Multiply(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = {.name = "Multiply",
                                  .boolean = Op::kAnd,
                                  .integer = Op::kMultiply,
                                  .real = Op::kMultiply,
                                  .complex = OfParts<complex::Multiply>};
  return Call(kRow, x, y);
}

Expr Divide(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = {.name = "Divide",
                                  .lift = Lift::kToF64,
                                  .real = Op::kDivide,
                                  .complex = OfParts<complex::Divide>};
  return Call(kRow, x, y);
}

Expr FloorDivide(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = {.name = "FloorDivide",
                                  .lift = Lift::kBoolToI8,
                                  .integer = formula::FloorDivide,
                                  .real = formula::FloorDivide};
  return Call(kRow, x, y);
}

Expr Remainder(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = {.name = "Remainder",
                                  .lift = Lift::kBoolToI8,
                                  .integer = formula::FloorRemainder,
                                  .real = formula::FloorRemainder};
  return Call(kRow, x, y);
}

Expr Fmod(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = {.name = "Fmod",
                                  .lift = Lift::kBoolToI8,
                                  .integer = Op::kRemainder,
                                  .real = Op::kRemainder};
  return Call(kRow, x, y);
}

Expr Pow(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = {.name = "Pow",
                                  .lift = Lift::kBoolToI8,
                                  .integer = Op::kPow,
                                  .real = Op::kPow,
                                  .complex = OfParts<complex::Pow>};
  static constexpr Unary kCube = {.name = "Pow", .real = Cubed};
  // Multiplying is many times faster, and within an ULP.
  const std::optional<Scalar> exponent = graph::AsScalar(y);
  if (exponent && !IsComplex(y.dtype()) && !IsStorageOnly(x.dtype())) {
    if (exponent->real() == 2 && !IsIntegral(x.dtype())) return Square(x);
    if (exponent->real() == 3 && IsFloat(x.dtype())) return Call(kCube, x);
  }
  return Call(kRow, x, y);
}

Expr Negative(const Expr& x) {
  static constexpr Unary kRow = {.name = "Negative",
                                 .integer = Op::kNegate,
                                 .real = Op::kNegate,
                                 .complex = OfParts<complex::Negative>};
  return Call(kRow, x);
}

Expr Positive(const Expr& x) {
  static constexpr Unary kRow = {.name = "Positive",
                                 .integer = Identity,
                                 .real = Identity,
                                 .complex = Identity,
                                 .widen = false};
  return Call(kRow, x);
}

Expr Abs(const Expr& x) {
  static constexpr Unary kRow = {.name = "Abs",
                                 .boolean = Identity,
                                 .integer = Op::kAbs,
                                 .real = Op::kAbs,
                                 .complex = OfParts<complex::Abs>,
                                 .gives = Gives::kPart};
  return Call(kRow, x);
}

Expr Sign(const Expr& x) {
  static constexpr Unary kRow = {.name = "Sign",
                                 .integer = formula::Sign,
                                 .real = formula::Sign,
                                 .complex = OfParts<complex::Sign>};
  return Call(kRow, x);
}

Expr Square(const Expr& x) {
  static constexpr Unary kRow = {.name = "Square",
                                 .lift = Lift::kBoolToI8,
                                 .integer = Squared,
                                 .real = Squared,
                                 .complex = OfParts<complex::Square>};
  return Call(kRow, x);
}

Expr Reciprocal(const Expr& x) {
  static constexpr Unary kRow = {.name = "Reciprocal",
                                 .lift = Lift::kToF64,
                                 .real = OneOver,
                                 .complex = OfParts<complex::Reciprocal>};
  return Call(kRow, x);
}

Expr Minimum(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = {.name = "Minimum",
                                  .boolean = Op::kAnd,
                                  .integer = Op::kMinimum,
                                  .real = Op::kMinimum};
  return Call(kRow, x, y);
}

Expr Maximum(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = {.name = "Maximum",
                                  .boolean = Op::kOr,
                                  .integer = Op::kMaximum,
                                  .real = Op::kMaximum};
  return Call(kRow, x, y);
}

Expr Clip(const Expr& x, const std::optional<Expr>& min,
          const std::optional<Expr>& max) {
  const Operands operands = {x, min, max};
  return Operation("Clip", operands, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(RealDType(operands).status());
    STRIDA_RETURN_IF_ERROR(CommonShape(operands).status());
    for (const Expr* bound : operands) {
      STRIDA_RETURN_IF_ERROR(CheckKindFits(*bound, x));
    }
    static constexpr Binary kBelow = {.name = "Maximum",
                                      .boolean = Op::kOr,
                                      .integer = Op::kMaximum,
                                      .real = AtLeast,
                                      .widen = false};
    static constexpr Binary kAbove = {.name = "Minimum",
                                      .boolean = Op::kAnd,
                                      .integer = Op::kMinimum,
                                      .real = AtMost,
                                      .widen = false};
    Expr result = x;
    if (min) result = Call(kBelow, result, ClipBound(x, *min));
    if (max) result = Call(kAbove, result, ClipBound(x, *max));
    return result;
  });
}

Expr Floor(const Expr& x) {
  static constexpr Unary kRow = {.name = "Floor",
                                 .boolean = Identity,
                                 .integer = Identity,
                                 .real = Op::kFloor};
  return Call(kRow, x);
}

Expr Ceil(const Expr& x) {
  static constexpr Unary kRow = {.name = "Ceil",
                                 .boolean = Identity,
                                 .integer = Identity,
                                 .real = Op::kCeil};
  return Call(kRow, x);
}

Expr Trunc(const Expr& x) {
  static constexpr Unary kRow = {.name = "Trunc",
                                 .boolean = Identity,
                                 .integer = Identity,
                                 .real = Op::kTrunc};
  return Call(kRow, x);
}

Expr Round(const Expr& x) {
  static constexpr Unary kRow = {.name = "Round",
                                 .boolean = Identity,
                                 .integer = Identity,
                                 .real = Op::kRound,
                                 .complex = OfParts<complex::Round>};
  return Call(kRow, x);
}

Expr CopySign(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = {.name = "CopySign",
                                  .lift = Lift::kToFloat,
                                  .real = formula::CopySign,
                                  .widen = false};
  return Call(kRow, x, y);
}

Expr NextAfter(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = {.name = "NextAfter",
                                  .lift = Lift::kToFloat,
                                  .real = formula::NextAfter,
                                  .widen = false};
  return Call(kRow, x, y);
}

Expr Complex(const Expr& real, const Expr& imag) {
  return Operation("Complex", {real, imag}, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const DType dtype, FloatDType({real, imag}));
    STRIDA_RETURN_IF_ERROR(CommonShape({real, imag}).status());
    return graph::MakeComplex(Cast(real, WideDType(dtype)),
                              Cast(imag, WideDType(dtype)));
  });
}

Expr Real(const Expr& x) {
  static constexpr Unary kRow = {.name = "Real",
                                 .boolean = Identity,
                                 .integer = Identity,
                                 .real = Identity,
                                 .complex = OfParts<complex::Real>,
                                 .widen = false,
                                 .gives = Gives::kPart};
  return Call(kRow, x);
}

Expr Imag(const Expr& x) {
  static constexpr Unary kRow = {.name = "Imag",
                                 .boolean = ZeroOf,
                                 .integer = ZeroOf,
                                 .real = ZeroOf,
                                 .complex = OfParts<complex::Imag>,
                                 .widen = false,
                                 .gives = Gives::kPart};
  return Call(kRow, x);
}

Expr Conj(const Expr& x) {
  static constexpr Unary kRow = {.name = "Conj",
                                 .lift = Lift::kBoolToI8,
                                 .integer = Identity,
                                 .real = Identity,
                                 .complex = OfParts<complex::Conj>,
                                 .widen = false};
  return Call(kRow, x);
}

}  // namespace strida
