#ifndef STRIDA_TENSOR_GRAPH_FORMULA_H_
#define STRIDA_TENSOR_GRAPH_FORMULA_H_

// A notation for elementwise formulas over the primitives. Nothing here checks
// or promotes: operands share a real dtype, and `/` and `%` are C's.

#include <utility>

#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/expr.h"

namespace strida::formula {

using backend::Op;

// An Expr in that notation. A C++ number beside one is compiled into the
// kernel, in its dtype; one that varies between calls is a graph::Constant.
class Term : public Expr {
 public:
  explicit Term(Expr expr) : Expr(std::move(expr)) {}
  template <Element T>
  Term(T number) : Expr(number) {}  // NOLINT(google-explicit-constructor)
};

// The number `value` in x's dtype.
Term Like(const Term& x, const Scalar& value);
Term As(const Term& x, DType dtype);
Term Apply(Op op, const Term& x);
// At most one of `x` and `y` is a C++ number. The same holds for Select.
Term Apply(Op op, const Term& x, const Term& y);
Term Select(const Term& condition, const Term& x, const Term& y);

inline Term operator-(const Term& x) { return Apply(Op::kNegate, x); }
inline Term operator~(const Term& x) { return Apply(Op::kNot, x); }
inline Term Abs(const Term& x) { return Apply(Op::kAbs, x); }
inline Term Floor(const Term& x) { return Apply(Op::kFloor, x); }
inline Term Round(const Term& x) { return Apply(Op::kRound, x); }
inline Term Sqrt(const Term& x) { return Apply(Op::kSqrt, x); }
inline Term Exp(const Term& x) { return Apply(Op::kExp, x); }
inline Term Expm1(const Term& x) { return Apply(Op::kExpm1, x); }
inline Term Log(const Term& x) { return Apply(Op::kLog, x); }
inline Term Log1p(const Term& x) { return Apply(Op::kLog1p, x); }
inline Term Sin(const Term& x) { return Apply(Op::kSin, x); }
inline Term Cos(const Term& x) { return Apply(Op::kCos, x); }
inline Term Tan(const Term& x) { return Apply(Op::kTan, x); }
inline Term Erf(const Term& x) { return Apply(Op::kErf, x); }

#define STRIDA_FORMULA_BINARY(name, op, first, second) \
  inline Term name(const Term& x, const Term& y) {     \
    return Apply(Op::op, first, second);               \
  }
STRIDA_FORMULA_BINARY(operator+, kAdd, x, y)
STRIDA_FORMULA_BINARY(operator-, kSubtract, x, y)
STRIDA_FORMULA_BINARY(operator*, kMultiply, x, y)
STRIDA_FORMULA_BINARY(operator/, kDivide, x, y)
STRIDA_FORMULA_BINARY(operator%, kRemainder, x, y)
STRIDA_FORMULA_BINARY(operator&, kAnd, x, y)
STRIDA_FORMULA_BINARY(operator|, kOr, x, y)
STRIDA_FORMULA_BINARY(operator^, kXor, x, y)
STRIDA_FORMULA_BINARY(operator<<, kShiftLeft, x, y)
STRIDA_FORMULA_BINARY(operator>>, kShiftRight, x, y)
STRIDA_FORMULA_BINARY(operator==, kEqual, x, y)
STRIDA_FORMULA_BINARY(operator!=, kNotEqual, x, y)
STRIDA_FORMULA_BINARY(operator<, kLess, x, y)
STRIDA_FORMULA_BINARY(operator<=, kLessEqual, x, y)
STRIDA_FORMULA_BINARY(operator>, kLess, y, x)
STRIDA_FORMULA_BINARY(operator>=, kLessEqual, y, x)
STRIDA_FORMULA_BINARY(Minimum, kMinimum, x, y)
STRIDA_FORMULA_BINARY(Maximum, kMaximum, x, y)
STRIDA_FORMULA_BINARY(Atan2, kAtan2, x, y)
#undef STRIDA_FORMULA_BINARY

// A call of an elementwise formula that gives `result`: one node, which the
// formula replaces when it is planned. The operands have one dtype, and
// broadcast. With `widen` it gets f16 and bf16 as f32, and is rounded once.
Expr Call(Term (*formula)(const Term&), DType result, bool widen,
          const Expr& x);
Expr Call(Term (*formula)(const Term&, const Term&), DType result, bool widen,
          const Expr& x, const Expr& y);

}  // namespace strida::formula

#endif  // STRIDA_TENSOR_GRAPH_FORMULA_H_
