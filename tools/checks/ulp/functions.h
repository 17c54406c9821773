#ifndef STRIDA_TOOLS_CHECKS_ULP_FUNCTIONS_H_
#define STRIDA_TOOLS_CHECKS_ULP_FUNCTIONS_H_

#include <string_view>

#include "absl/types/span.h"
#include "strida/tensor/expr.h"

namespace strida::ulp {

// A function of one operand ignores `y`.
struct Function {
  std::string_view name;
  Expr (*build)(const Expr& x, const Expr& y);
  long double (*reference)(long double x, long double y);
};

absl::Span<const Function> Functions();

}  // namespace strida::ulp

#endif  // STRIDA_TOOLS_CHECKS_ULP_FUNCTIONS_H_
