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
Expr Beside(const Term& x, const Term& other) {
  const std::optional<Scalar> number = graph::AsScalar(x);
  if (!number) return x;
  return Like(other, *number);
}

template <typename... Terms>
struct CallAttributes {
  auto Fields() { return std::tie(formula, widen); }
  Term (*formula)(const Terms&...);  // Which operation this is.
  bool widen;
};

// A complex operand is two inputs, and a complex result two outputs.
template <typename... Terms>
Expr Decompose(const graph::Node& call) {
  const auto attributes = call.Get<CallAttributes<Terms...>>();
  const bool has_pairs = call.inputs.size() > sizeof...(Terms);
  const Expr* next = call.inputs.data();
  const auto operand = [&] {
    const Expr& x = *next++;
    if (has_pairs) return Term(graph::PairOf(x, *next++));
    return attributes.widen ? As(Term(x), internal::ComputeDType(x.dtype()))
                            : Term(x);
  };
  const Expr result = graph::Broadcast(
      std::apply(attributes.formula, std::tuple{Terms(operand())...}),
      call.shape);
  if (!graph::IsPair(result.dtype())) {
    return IsNarrowFloat(call.dtype) ? graph::Convert(result, call.dtype)
                                     : result;
  }
  return graph::Tuple({graph::RealPart(result), graph::ImagPart(result)});
}

template <typename... Terms>
Expr MakeCall(CallAttributes<Terms...> attributes, DType result,
              std::initializer_list<const Expr*> operands) {
  static constexpr graph::Operation kOperation = {"an elementwise formula",
                                                  Decompose<Terms...>};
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

Term Like(const Term& x, const Scalar& value) {
  return x.ok() ? Term(graph::Literal(value, x.dtype())) : x;
}

Term As(const Term& x, DType dtype) { return Term(graph::Convert(x, dtype)); }

Term Apply(Op op, const Term& x) { return Term(graph::Apply(op, x)); }

Term Apply(Op op, const Term& x, const Term& y) {
  return Term(graph::Apply(op, Beside(x, y), Beside(y, x)));
}

Term Select(const Term& condition, const Term& x, const Term& y) {
  return Term(graph::Select(condition, Beside(x, y), Beside(y, x)));
}

Expr Call(Term (*formula)(const Term&), DType result, bool widen,
          const Expr& x) {
  return MakeCall<Term>({formula, widen}, result, {&x});
}

Expr Call(Term (*formula)(const Term&, const Term&), DType result, bool widen,
          const Expr& x, const Expr& y) {
  return MakeCall<Term, Term>({formula, widen}, result, {&x, &y});
}

}  // namespace strida::formula
