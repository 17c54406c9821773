// Arithmetic, comparisons, logic and transcendentals.

#include <optional>
#include <string>
#include <string_view>

#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

template <Expr (*kFunction)(const Expr&)>
Outputs Unary(Call& call) {
  return kFunction(call[0]);
}

template <Expr (*kFunction)(const Expr&, const Expr&)>
Outputs Fold(Call& call) {
  Expr result = call[0];
  for (int i = 1; i < call.num_inputs(); ++i)
    result = kFunction(result, call[i]);
  return result;
}

// Integers truncate toward zero.
Expr Quotient(const Expr& a, const Expr& b) {
  return IsInteger(a.dtype()) ? FloorDivide(a - Fmod(a, b), b) : a / b;
}

Outputs Average(Call& call) {
  Expr sum = call[0];
  for (int i = 1; i < call.num_inputs(); ++i) sum = sum + call[i];
  return AsType(sum / call.num_inputs(), call[0].dtype());
}

Outputs Modulo(Call& call) {
  return call.Flag("fmod") ? Fmod(call[0], call[1]) : call[0] % call[1];
}

// The result has the base's dtype, whatever the exponent's.
Outputs Power(Call& call) {
  const Expr x = Widen(call[0]);
  const Expr y = call[1];
  // Exporters write squares and cubes this way, and a product is far cheaper.
  const std::optional<double> exponent = call.ConstantNumber(1);
  if (y.rank() <= x.rank() && (exponent == 2 || exponent == 3)) {
    return AsType(exponent == 2 ? x * x : x * x * x, call[0].dtype());
  }
  const bool is_alike = IsFloat(x.dtype()) || IsInteger(y.dtype());
  return AsType(Pow(x, is_alike ? AsType(y, x.dtype()) : y), call[0].dtype());
}

Outputs Shift(Call& call) {
  if (call.Get<std::string>("direction").empty()) {
    return Invalid("attribute 'direction' is empty");
  }
  return call.Choice("direction", {"LEFT", "RIGHT"}) == 0
             ? BitwiseLeftShift(call[0], call[1])
             : BitwiseRightShift(call[0], call[1]);
}

Outputs Limit(Call& call) {
  const auto bound = [&](std::string_view name, int input) {
    if (!call.IsAttribute(name, input, 11)) {
      // Exporters write [1] for a scalar, which must not add an axis.
      const bool is_one =
          call.Has(input) && call[input].shape().num_elements() == 1;
      return is_one ? Reshape(call[input], {}) : call.Optional(input);
    }
    return call.Has(name) ? std::optional<Expr>(call.Float(name, 0))
                          : std::nullopt;
  };
  return Clip(call[0], bound("min", 1), bound("max", 2));
}

// Opset 9 takes integers too.
Outputs ErrorFunction(Call& call) {
  return AsType(Erf(call[0]), call[0].dtype());
}

// The float8 kinds are tested as f32.
Expr Testable(const Expr& x) {
  return IsStorageOnly(x.dtype()) ? AsType(x, DType::kF32) : x;
}

Outputs TestInfinite(Call& call) {
  const Expr x = Testable(call[0]);
  return IsInf(x) & Where(x < 0, call.Flag("detect_negative", true),
                          call.Flag("detect_positive", true));
}

Outputs TestNan(Call& call) { return IsNan(Testable(call[0])); }

Outputs Choose(Call& call) { return Where(call[0], call[1], call[2]); }

Outputs ChooseAngle(Call& call) {
  const Expr is_origin = (call[3] == 0) & (call[4] == 0);
  return Where(call[0], call[1], Where(is_origin, 0, call[2]));
}

constexpr Operator kOperators[] = {
    {"Abs", 6, 1, 1, "", Unary<Abs>},
    {"Acos", 7, 1, 1, "", Unary<Acos>},
    {"Acosh", 9, 1, 1, "", Unary<Acosh>},
    {"Add", 7, 2, 2, "", Fold<Add>},
    {"And", 7, 2, 2, "", Fold<LogicalAnd>},
    {"Asin", 7, 1, 1, "", Unary<Asin>},
    {"Asinh", 9, 1, 1, "", Unary<Asinh>},
    {"Atan", 7, 1, 1, "", Unary<Atan>},
    {"Atanh", 9, 1, 1, "", Unary<Atanh>},
    {"BitShift", 11, 2, 2, "direction!", Shift},
    {"BitwiseAnd", 18, 2, 2, "", Fold<BitwiseAnd>},
    {"BitwiseNot", 18, 1, 1, "", Unary<BitwiseInvert>},
    {"BitwiseOr", 18, 2, 2, "", Fold<BitwiseOr>},
    {"BitwiseXor", 18, 2, 2, "", Fold<BitwiseXor>},
    {"Ceil", 6, 1, 1, "", Unary<Ceil>},
    {"Clip", 6, 1, 3, "max min", Limit},
    {"Cos", 7, 1, 1, "", Unary<Cos>},
    {"Cosh", 9, 1, 1, "", Unary<Cosh>},
    {"Div", 7, 2, 2, "", Fold<Quotient>},
    {"Equal", 7, 2, 2, "", Fold<Equal>},
    {"Erf", 9, 1, 1, "", ErrorFunction},
    {"Exp", 6, 1, 1, "", Unary<Exp>},
    {"Expm1", 29, 1, 1, "", Unary<Expm1>},
    {"Floor", 6, 1, 1, "", Unary<Floor>},
    {"Greater", 7, 2, 2, "", Fold<Greater>},
    {"GreaterOrEqual", 12, 2, 2, "", Fold<GreaterEqual>},
    {"IsInf", 10, 1, 1, "detect_negative detect_positive", TestInfinite},
    {"IsNaN", 9, 1, 1, "", TestNan},
    {"Less", 7, 2, 2, "", Fold<Less>},
    {"LessOrEqual", 12, 2, 2, "", Fold<LessEqual>},
    {"Log", 6, 1, 1, "", Unary<Log>},
    {"Log1p", 29, 1, 1, "", Unary<Log1p>},
    {"Max", 6, 1, kAnyCount, "", Fold<Maximum>},
    {"Mean", 6, 1, kAnyCount, "", RoundedOnce<Average>},
    {"Min", 6, 1, kAnyCount, "", Fold<Minimum>},
    {"Mod", 10, 2, 2, "fmod", Modulo},
    {"Mul", 7, 2, 2, "", Fold<Multiply>},
    {"Neg", 6, 1, 1, "", Unary<Negative>},
    {"Not", 1, 1, 1, "", Unary<LogicalNot>},
    {"Or", 7, 2, 2, "", Fold<LogicalOr>},
    {"Pow", 7, 2, 2, "", Power},
    {"Reciprocal", 6, 1, 1, "", Unary<Reciprocal>},
    {"Round", 11, 1, 1, "", Unary<Round>},
    {"Sign", 9, 1, 1, "", Unary<Sign>},
    {"Sin", 7, 1, 1, "", Unary<Sin>},
    {"Sinh", 9, 1, 1, "", Unary<Sinh>},
    {"Sqrt", 6, 1, 1, "", Unary<Sqrt>},
    {"Sub", 7, 2, 2, "", Fold<Subtract>},
    {"Sum", 6, 1, kAnyCount, "", RoundedOnce<Fold<Add>>},
    {"Tan", 7, 1, 1, "", Unary<Tan>},
    {"Tanh", 6, 1, 1, "", Unary<Tanh>},
    {"Where", 9, 3, 3, "", Choose},
    {"Xor", 7, 2, 2, "", Fold<LogicalXor>},
};

}  // namespace

Family ElementwiseOperators() { return kOperators; }

const Operator& ChoiceOfAngle() {
  static constexpr Operator kChoice = {"Where", 9, 5, 5, "", ChooseAngle};
  return kChoice;
}

}  // namespace strida::onnx::internal
