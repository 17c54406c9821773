#include "strida/tools/checks/ulp/functions.h"

#include <cmath>
#include <string_view>

#include "absl/types/span.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/ops.h"

namespace strida::ulp {
namespace {

template <Expr (*kBuild)(const Expr&), long double (*kReference)(long double)>
constexpr Function Unary(std::string_view name) {
  return {name, [](const Expr& x, const Expr&) { return kBuild(x); },
          [](long double x, long double) { return kReference(x); }};
}

constexpr Function kFunctions[] = {
    Unary<Sqrt, sqrtl>("Sqrt"),
    Unary<Exp, expl>("Exp"),
    Unary<Expm1, expm1l>("Expm1"),
    Unary<Log, logl>("Log"),
    Unary<Log1p, log1pl>("Log1p"),
    Unary<Log2, log2l>("Log2"),
    Unary<Log10, log10l>("Log10"),
    Unary<Sin, sinl>("Sin"),
    Unary<Cos, cosl>("Cos"),
    Unary<Tan, tanl>("Tan"),
    Unary<Asin, asinl>("Asin"),
    Unary<Acos, acosl>("Acos"),
    Unary<Atan, atanl>("Atan"),
    Unary<Sinh, sinhl>("Sinh"),
    Unary<Cosh, coshl>("Cosh"),
    Unary<Tanh, tanhl>("Tanh"),
    Unary<Asinh, asinhl>("Asinh"),
    Unary<Acosh, acoshl>("Acosh"),
    Unary<Atanh, atanhl>("Atanh"),
    Unary<Erf, erfl>("Erf"),
    {"Atan2", Atan2, atan2l},
    {"Hypot", Hypot, hypotl},
    {"Pow", Pow, powl},
};

}  // namespace

absl::Span<const Function> Functions() { return kFunctions; }

}  // namespace strida::ulp
