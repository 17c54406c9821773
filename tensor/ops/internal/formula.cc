#include "strida/tensor/ops/internal/formula.h"

#include <optional>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/primitives.h"

namespace strida::formula {
namespace {

// `x`, or a literal in other's dtype if it is a C++ number.
Expr Beside(const Value& x, const Value& other) {
  const std::optional<Scalar> number = graph::AsScalar(x);
  if (!number) return x;
  return Like(other, *number);
}

}  // namespace

Value Like(const Value& x, const Scalar& value) {
  return x.ok() ? Value(graph::Literal(value, x.dtype())) : x;
}

Value As(const Value& x, DType dtype) {
  return Value(graph::Convert(x, dtype));
}

Value Apply(Op op, const Value& x) { return Value(graph::Apply(op, x)); }

Value Apply(Op op, const Value& x, const Value& y) {
  return Value(graph::Apply(op, Beside(x, y), Beside(y, x)));
}

Value Select(const Value& condition, const Value& x, const Value& y) {
  return Value(graph::Select(condition, Beside(x, y), Beside(y, x)));
}

}  // namespace strida::formula
