#ifndef STRIDA_TENSOR_AUTOGRAD_TESTS_CASES_H_
#define STRIDA_TENSOR_AUTOGRAD_TESTS_CASES_H_

#include <vector>

#include "absl/types/span.h"
#include "strida/tensor/ops.h"

namespace strida::autograd {

using Inputs = absl::Span<const Expr>;

// A function that is smooth at random inputs from 0.3 to 0.9.
struct Case {
  const char* name;
  std::vector<Shape> shapes;
  Expr (*function)(Inputs x);
  bool needs_cpu = false;
};

// At least one for each rule.
const std::vector<Case>& Cases();

// The case's inputs, which are the same numbers in f32 and in f64.
std::vector<Expr> InputsOf(const Case& test, DType dtype, const Device& device);
// A sum of the case's results with random weights.
Expr LossOf(const Case& test, Inputs inputs);

}  // namespace strida::autograd

#endif  // STRIDA_TENSOR_AUTOGRAD_TESTS_CASES_H_
