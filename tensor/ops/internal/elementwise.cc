#include "strida/tensor/ops/internal/elementwise.h"

#include <optional>

#include "absl/status/statusor.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"

namespace strida::internal {
namespace {

template <typename... Values>
const Rule<Values...>& RuleFor(const Elementwise<Values...>& operation,
                               DType dtype) {
  if (IsFloat(dtype)) return operation.real;
  if (IsComplex(dtype)) return operation.complex;
  return IsInteger(dtype) ? operation.integer : operation.boolean;
}

absl::StatusOr<DType> LiftedDType(Lift lift, const Operands& operands) {
  STRIDA_ASSIGN_OR_RETURN(const DType dtype, ArithmeticDType(operands));
  if (lift == Lift::kNone || !IsIntegral(dtype)) return dtype;
  if (lift == Lift::kToF64) return DType::kF64;
  if (lift == Lift::kBoolToI8) return IsInteger(dtype) ? dtype : DType::kI8;
  // One by one, since i8 and u8 fit in f16 although their common i16 does not.
  std::optional<DType> lifted;
  for (const Expr* operand : operands) {
    if (graph::AsScalar(*operand)) return ToFloat(dtype);
    const DType own = ToFloat(operand->dtype());
    lifted = Promote(lifted.value_or(own), own);
  }
  return lifted.value_or(dtype);
}

DType ResultDType(Gives gives, DType operands) {
  if (gives == Gives::kBool) return DType::kBool;
  return gives == Gives::kPart ? PartDType(operands) : operands;
}

template <typename Formula, typename... Exprs>
Expr CallFormula(Formula function, DType result, bool widen,
                 const Exprs&... operands) {
  if constexpr (sizeof...(Exprs) == 1) {
    if (function == Identity) return Expr(operands...);
  }
  return formula::Call(function, result, widen, operands...);
}

template <typename... Values, typename... Exprs>
Expr Compute(const Elementwise<Values...>& operation, const Exprs&... exprs) {
  const Operands operands = {exprs...};
  return Operation(operation.name, operands, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const DType dtype,
                            LiftedDType(operation.lift, operands));
    const Rule<Values...>& rule = RuleFor(operation, dtype);
    if (!rule.op && rule.function == nullptr) {
      return Invalid("not defined for ", Describe(operands));
    }
    const auto build = [&](const auto&... values) -> Expr {
      for (const Expr* value : {&values...}) {
        if (!value->ok()) return *value;
      }
      if (rule.op) return graph::Apply(*rule.op, values...);
      return CallFormula(rule.function, ResultDType(operation.gives, dtype),
                         operation.widen, values...);
    };
    Expr result = build(Cast(exprs, dtype)...);
    if (!result.ok()) STRIDA_RETURN_IF_ERROR(CommonShape(operands).status());
    return result;
  });
}

// Whether `x` is a tensor of the dtypes that most calls have, which need no
// promotion. Those calls go straight to the instruction, and check only if that
// fails.
bool IsCommon(const Expr& x) {
  const graph::Node& node = graph::Node::Of(x);
  return (node.dtype == DType::kF32 || node.dtype == DType::kF64) &&
         node.device != nullptr;
}

// `x` in `dtype` if it is a real C++ number, and otherwise an error.
Expr AsRealConstant(const Expr& x, DType dtype) {
  const std::optional<Scalar> number = graph::AsScalar(x);
  if (!number || number->kind() == DTypeKind::kComplex) return {};
  return graph::Constant(*number, dtype);
}

Expr ApplyDirectly(backend::Op op, const Expr& x, const Expr& y) {
  if (IsCommon(x)) {
    if (!IsCommon(y)) return graph::Apply(op, x, AsRealConstant(y, x.dtype()));
    return x.dtype() == y.dtype() ? graph::Apply(op, x, y) : Expr();
  }
  return IsCommon(y) ? graph::Apply(op, AsRealConstant(x, y.dtype()), y)
                     : Expr();
}

}  // namespace

Expr Call(const Unary& operation, const Expr& x) {
  if (operation.real.op && IsCommon(x))
    return graph::Apply(*operation.real.op, x);
  return Compute(operation, x);
}

Expr Call(const Binary& operation, const Expr& x, const Expr& y) {
  if (operation.real.op) {
    Expr result = ApplyDirectly(*operation.real.op, x, y);
    if (result.ok()) return result;
  }
  return Compute(operation, x, y);
}

}  // namespace strida::internal
