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
class Value : public Expr {
 public:
  explicit Value(Expr expr) : Expr(std::move(expr)) {}
  template <Element T>
  Value(T number) : Expr(number) {}  // NOLINT(google-explicit-constructor)
};

// The number `value` in x's dtype.
Value Like(const Value& x, const Scalar& value);
Value As(const Value& x, DType dtype);
Value Apply(Op op, const Value& x);
// At most one of `x` and `y` is a C++ number. The same holds for Select.
Value Apply(Op op, const Value& x, const Value& y);
Value Select(const Value& condition, const Value& x, const Value& y);

inline Value operator-(const Value& x) { return Apply(Op::kNegate, x); }
inline Value operator~(const Value& x) { return Apply(Op::kNot, x); }
inline Value Abs(const Value& x) { return Apply(Op::kAbs, x); }
inline Value Floor(const Value& x) { return Apply(Op::kFloor, x); }
inline Value Round(const Value& x) { return Apply(Op::kRound, x); }
inline Value Sqrt(const Value& x) { return Apply(Op::kSqrt, x); }
inline Value Exp(const Value& x) { return Apply(Op::kExp, x); }
inline Value Expm1(const Value& x) { return Apply(Op::kExpm1, x); }
inline Value Log(const Value& x) { return Apply(Op::kLog, x); }
inline Value Log1p(const Value& x) { return Apply(Op::kLog1p, x); }
inline Value Sin(const Value& x) { return Apply(Op::kSin, x); }
inline Value Cos(const Value& x) { return Apply(Op::kCos, x); }
inline Value Tan(const Value& x) { return Apply(Op::kTan, x); }
inline Value Erf(const Value& x) { return Apply(Op::kErf, x); }

#define STRIDA_FORMULA_BINARY(name, op, first, second) \
  inline Value name(const Value& x, const Value& y) {  \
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
Expr Call(Value (*formula)(const Value&), DType result, bool widen,
          const Expr& x);
Expr Call(Value (*formula)(const Value&, const Value&), DType result,
          bool widen, const Expr& x, const Expr& y);

}  // namespace strida::formula

#endif  // STRIDA_TENSOR_GRAPH_FORMULA_H_
