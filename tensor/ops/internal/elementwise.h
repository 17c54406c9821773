#ifndef STRIDA_TENSOR_OPS_INTERNAL_ELEMENTWISE_H_
#define STRIDA_TENSOR_OPS_INTERNAL_ELEMENTWISE_H_

// An elementwise operation as a row of a table: what it computes for each kind
// of dtype. Calling a row checks, promotes and broadcasts its operands.

#include <cstdint>
#include <optional>
#include <string_view>

#include "strida/tensor/backend/program.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/ops/internal/complex_math.h"

namespace strida::internal {

// What bool and integer operands become first.
enum class Lift : uint8_t {
  kNone,
  kBoolToI8,
  kToFloat,  // The smallest that holds each.
  kToF64,
};

// The result's dtype, given the operands'.
enum class Gives : uint8_t { kSame, kBool, kPart };

// One instruction, a formula, or by default a refusal.
template <typename... Terms>
struct Rule {
  using Formula = formula::Term (*)(const Terms&...);

  // NOLINTBEGIN(google-explicit-constructor)
  constexpr Rule() = default;
  constexpr Rule(backend::Op op) : op(op) {}
  constexpr Rule(Formula function) : function(function) {}
  // NOLINTEND(google-explicit-constructor)

  std::optional<backend::Op> op;
  Formula function = nullptr;
};

template <typename... Terms>
struct Elementwise {
  std::string_view name;
  Lift lift = Lift::kNone;
  Rule<Terms...> boolean;
  Rule<Terms...> integer;
  Rule<Terms...> real;
  Rule<Terms...> complex;
  // Whether `real` gets f16 and bf16 as f32, with its result rounded back.
  bool widen = true;
  Gives gives = Gives::kSame;
};
using Unary = Elementwise<formula::Term>;
using Binary = Elementwise<formula::Term, formula::Term>;

Expr Call(const Unary& operation, const Expr& x);
Expr Call(const Binary& operation, const Expr& x, const Expr& y);

inline formula::Term Identity(const formula::Term& x) { return x; }

// A function of complex_math.h as a Rule's formula.
template <auto kFunction, typename... Terms>
formula::Term OfParts(const Terms&... operands) {
  auto result = kFunction(formula::Parts(operands)...);
  if constexpr (requires { result.re; }) {
    return formula::Joined(result);
  } else {
    return result;
  }
}

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_OPS_INTERNAL_ELEMENTWISE_H_
