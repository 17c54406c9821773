#include <numbers>

#include "strida/tensor/graph/composites.h"
#include "strida/tensor/graph/formula.h"

namespace strida::graph {

using formula::Term;

Term ExactGelu(const Term& x) {
  return 0.5 * x * (1 + Erf(x * (std::numbers::sqrt2 / 2)));
}

// (1 + tanh(u)) / 2 is the sigmoid of 2u, which does not cancel.
Term TanhGelu(const Term& x) {
  constexpr double kSlope = -2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x / (1 + Exp(x * (kSlope + kSlope * 0.044715 * (x * x))));
}

}  // namespace strida::graph
