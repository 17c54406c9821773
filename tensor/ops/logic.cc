#include "strida/tensor/ops/logic.h"

#include <optional>
#include <string_view>

#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/internal/complex_math.h"
#include "strida/tensor/ops/internal/elementwise.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/real_math.h"
#include "strida/tensor/ops/reduction.h"

namespace strida {

using formula::Op;
using formula::Term;
using internal::ArithmeticDType;
using internal::Binary;
using internal::Call;
using internal::Cast;
using internal::CastScalar;
using internal::CommonDType;
using internal::CommonShape;
using internal::Gives;
using internal::Invalid;
using internal::IsIntegral;
using internal::Lift;
using internal::OfParts;
using internal::Operation;
using internal::Rule;
using internal::Truth;
using internal::Unary;
using internal::Widen;

namespace complex = formula::complex;

namespace {

template <bool kAnswer>
Term Always(const Term& /*x*/) {
  return Term(graph::Literal(kAnswer, DType::kBool));
}

Term IsNegative(const Term& x) { return x < 0; }
Term IsGreater(const Term& x, const Term& y) { return x > y; }
Term IsGreaterEqual(const Term& x, const Term& y) { return x >= y; }

constexpr Binary Comparison(std::string_view name, Rule<Term, Term> rule,
                            Rule<Term, Term> of_complex = {}) {
  return {name, Lift::kNone, rule, rule, rule, of_complex, true, Gives::kBool};
}

// -1 or 1 if `number` is a C++ integer below or above all that `other` can
// hold, and otherwise 0.
int SideOfRange(const Expr& number, const Expr& other) {
  const std::optional<Scalar> value = graph::AsScalar(number);
  const DType dtype = IsInteger(other.dtype()) ? other.dtype() : DType::kI64;
  if (!value || value->FitsIn(dtype)) return 0;
  return value->real() < 0 ? -1 : 1;
}

// Calls `row`, exactly also for integers that no one integer dtype holds.
Expr Compare(const Binary& row, const Expr& x, const Expr& y) {
  const auto is_integral = [](const Expr& operand) {
    return IsIntegral(operand.dtype()) && !IsStorageOnly(operand.dtype());
  };
  if (!is_integral(x) || !is_integral(y)) return Call(row, x, y);
  // The answer everywhere, given the sign of x - y.
  const auto answer = [&](int sign, const Expr& like) {
    return graph::Fill(Call(row, CastScalar(sign, DType::kI32), 0),
                       like.shape(), like.device());
  };
  if (const int side = SideOfRange(x, y)) return answer(side, y);
  if (const int side = SideOfRange(y, x)) return answer(-side, x);
  if (!IsFloat(CommonDType({x, y}).value_or(DType::kI64))) {
    return Call(row, x, y);
  }
  // u64 with a signed integer.
  STRIDA_RETURN_IF_ERROR(Operation(row.name, {x, y}, [&] {
                           return CommonShape({x, y});
                         }).status());
  const bool x_is_signed = x.dtype() != DType::kU64;
  return graph::Select(Less(x_is_signed ? x : y, 0),
                       answer(x_is_signed ? -1 : 1, 0),
                       Call(row, Cast(x, DType::kU64), Cast(y, DType::kU64)));
}

Expr Logical(std::string_view name, Op op, const Expr& x, const Expr& y) {
  return Operation(name, {x, y}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(ArithmeticDType({x, y}).status());
    STRIDA_RETURN_IF_ERROR(CommonShape({x, y}).status());
    return graph::Apply(op, Truth(x), Truth(y));
  });
}

Expr Closeness(const Expr& x, const Expr& y, const Tolerance& tolerance) {
  STRIDA_ASSIGN_OR_RETURN(const DType common, ArithmeticDType({x, y}));
  STRIDA_RETURN_IF_ERROR(CommonShape({x, y}).status());
  if (!(tolerance.relative >= 0 && tolerance.absolute >= 0)) {
    return Invalid("the tolerances ", tolerance.relative, " and ",
                   tolerance.absolute, " must be 0 or more");
  }
  const DType dtype = IsIntegral(common) ? DType::kF64 : common;
  const Expr a = Widen(Cast(x, dtype));
  const Expr b = Widen(Cast(y, dtype));
  const Expr near =
      Abs(a - b) <= tolerance.absolute + tolerance.relative * Abs(b);
  const Expr close = (near & IsFinite(b)) | (a == b);
  return tolerance.equal_nan ? close | (IsNan(a) & IsNan(b)) : close;
}

}  // namespace

Expr Equal(const Expr& x, const Expr& y) {
  static constexpr Binary kRow =
      Comparison("Equal", Op::kEqual, {OfParts<complex::Equal>});
  return Compare(kRow, x, y);
}

Expr NotEqual(const Expr& x, const Expr& y) {
  static constexpr Binary kRow =
      Comparison("NotEqual", Op::kNotEqual, {OfParts<complex::NotEqual>});
  return Compare(kRow, x, y);
}

Expr Less(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = Comparison("Less", Op::kLess);
  return Compare(kRow, x, y);
}

Expr LessEqual(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = Comparison("LessEqual", Op::kLessEqual);
  return Compare(kRow, x, y);
}

Expr Greater(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = Comparison("Greater", IsGreater);
  return Compare(kRow, x, y);
}

Expr GreaterEqual(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = Comparison("GreaterEqual", IsGreaterEqual);
  return Compare(kRow, x, y);
}

Expr IsClose(const Expr& x, const Expr& y, const Tolerance& tolerance) {
  return Operation("IsClose", {x, y},
                   [&] { return Closeness(x, y, tolerance); });
}

Expr AllClose(const Expr& x, const Expr& y, const Tolerance& tolerance) {
  return Operation("AllClose", {x, y},
                   [&] { return All(Closeness(x, y, tolerance)); });
}

Expr IsNan(const Expr& x) {
  static constexpr Unary kRow = {.name = "IsNan",
                                 .boolean = Always<false>,
                                 .integer = Always<false>,
                                 .real = formula::IsNan,
                                 .complex = OfParts<complex::IsNan>,
                                 .gives = Gives::kBool};
  return Call(kRow, x);
}

Expr IsInf(const Expr& x) {
  static constexpr Unary kRow = {.name = "IsInf",
                                 .boolean = Always<false>,
                                 .integer = Always<false>,
                                 .real = formula::IsInf,
                                 .complex = OfParts<complex::IsInf>,
                                 .gives = Gives::kBool};
  return Call(kRow, x);
}

Expr IsFinite(const Expr& x) {
  static constexpr Unary kRow = {.name = "IsFinite",
                                 .boolean = Always<true>,
                                 .integer = Always<true>,
                                 .real = formula::IsFinite,
                                 .complex = OfParts<complex::IsFinite>,
                                 .gives = Gives::kBool};
  return Call(kRow, x);
}

Expr SignBit(const Expr& x) {
  static constexpr Unary kRow = {.name = "SignBit",
                                 .boolean = Always<false>,
                                 .integer = IsNegative,
                                 .real = formula::SignBit,
                                 .widen = false,
                                 .gives = Gives::kBool};
  return Call(kRow, x);
}

Expr LogicalAnd(const Expr& x, const Expr& y) {
  return Logical("LogicalAnd", Op::kAnd, x, y);
}

Expr LogicalOr(const Expr& x, const Expr& y) {
  return Logical("LogicalOr", Op::kOr, x, y);
}

Expr LogicalXor(const Expr& x, const Expr& y) {
  return Logical("LogicalXor", Op::kXor, x, y);
}

Expr LogicalNot(const Expr& x) {
  return Operation("LogicalNot", {x}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(ArithmeticDType({x}).status());
    return graph::Apply(Op::kNot, Truth(x));
  });
}

Expr Where(const Expr& condition, const Expr& x, const Expr& y) {
  return Operation("Where", {condition, x, y}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(CommonShape({condition, x, y}).status());
    STRIDA_ASSIGN_OR_RETURN(const DType dtype, CommonDType({x, y}));
    return graph::Select(Truth(condition), Cast(x, dtype), Cast(y, dtype));
  });
}

Expr BitwiseAnd(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = {
      .name = "BitwiseAnd", .boolean = Op::kAnd, .integer = Op::kAnd};
  return Call(kRow, x, y);
}

Expr BitwiseOr(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = {
      .name = "BitwiseOr", .boolean = Op::kOr, .integer = Op::kOr};
  return Call(kRow, x, y);
}

Expr BitwiseXor(const Expr& x, const Expr& y) {
  static constexpr Binary kRow = {
      .name = "BitwiseXor", .boolean = Op::kXor, .integer = Op::kXor};
  return Call(kRow, x, y);
}

Expr BitwiseInvert(const Expr& x) {
  static constexpr Unary kRow = {
      .name = "BitwiseInvert", .boolean = Op::kNot, .integer = Op::kNot};
  return Call(kRow, x);
}

Expr BitwiseLeftShift(const Expr& x, const Expr& count) {
  static constexpr Binary kRow = {.name = "BitwiseLeftShift",
                                  .lift = Lift::kBoolToI8,
                                  .integer = Op::kShiftLeft};
  return Call(kRow, x, count);
}

Expr BitwiseRightShift(const Expr& x, const Expr& count) {
  static constexpr Binary kRow = {.name = "BitwiseRightShift",
                                  .lift = Lift::kBoolToI8,
                                  .integer = Op::kShiftRight};
  return Call(kRow, x, count);
}

}  // namespace strida
