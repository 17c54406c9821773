#include "strida/tensor/graph/formula.h"

#include <initializer_list>
#include <optional>
#include <tuple>
#include <utility>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"

namespace strida::formula {
namespace {

// `x`, or a literal in other's dtype if it is a C++ number.
Expr Beside(const Value& x, const Value& other) {
  const std::optional<Scalar> number = graph::AsScalar(x);
  if (!number) return x;
  return Like(other, *number);
}

template <typename... Values>
struct CallAttributes {
  auto Fields() { return std::tie(formula, widen); }
  Value (*formula)(const Values&...);  // Which operation this is.
  bool widen;
};

// A complex operand is two inputs, and a complex result two outputs.
template <typename... Values>
Expr Decompose(const graph::Node& call) {
  const auto attributes = call.Get<CallAttributes<Values...>>();
  const bool has_pairs = call.inputs.size() > sizeof...(Values);
  const Expr* next = call.inputs.data();
  const auto operand = [&] {
    const Expr& x = *next++;
    if (has_pairs) return Value(graph::PairOf(x, *next++));
    return attributes.widen ? As(Value(x), internal::ComputeDType(x.dtype()))
                            : Value(x);
  };
  const Expr result = graph::Broadcast(
      std::apply(attributes.formula, std::tuple{Values(operand())...}),
      call.shape);
  if (!graph::IsPair(result.dtype())) {
    return IsNarrowFloat(call.dtype) ? graph::Convert(result, call.dtype)
                                     : result;
  }
  return graph::Tuple({graph::RealPart(result), graph::ImagPart(result)});
}

template <typename... Values>
Expr MakeCall(CallAttributes<Values...> attributes, DType result,
              std::initializer_list<const Expr*> operands) {
  static constexpr graph::Operation kOperation = {"an elementwise formula",
                                                  Decompose<Values...>};
  graph::Operands inputs;
  Shape shape = (*operands.begin())->shape();
  for (const Expr* x : operands) {
    if (x->shape() != shape) {
      STRIDA_ASSIGN_OR_RETURN(shape, BroadcastShapes(shape, x->shape()));
    }
    if (graph::IsPair(x->dtype())) {
      inputs.insert(inputs.end(), {graph::RealPart(*x), graph::ImagPart(*x)});
    } else {
      inputs.push_back(*x);
    }
  }
  const DType part = graph::PartDType(result);
  Expr call = graph::MakeCall(kOperation, graph::Kind::kCall, part, shape,
                              std::move(inputs), graph::Encode(attributes));
  if (part == result) return call;
  return graph::MakeComplex(graph::Output(call, 0, part, shape),
                            graph::Output(call, 1, part, shape));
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

Expr Call(Value (*formula)(const Value&), DType result, bool widen,
          const Expr& x) {
  return MakeCall<Value>({formula, widen}, result, {&x});
}

Expr Call(Value (*formula)(const Value&, const Value&), DType result,
          bool widen, const Expr& x, const Expr& y) {
  return MakeCall<Value, Value>({formula, widen}, result, {&x, &y});
}

}  // namespace strida::formula
