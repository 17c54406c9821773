#ifndef STRIDA_TENSOR_LINALG_ADJOINT_H_
#define STRIDA_TENSOR_LINALG_ADJOINT_H_

// The gradients of the routines, for real matrices. Where a function reads one
// triangle of a symmetric matrix, its gradient is symmetric, as PyTorch's is.

#include <cstddef>
#include <string_view>

#include "strida/tensor/expr.h"
#include "strida/tensor/graph/backward.h"
#include "strida/tensor/graph/node.h"

namespace strida::internal::linalg {

// A call that Call has built, as a rule sees it.
class Adjoint {
 public:
  explicit Adjoint(const graph::Backward& backward) : backward_(backward) {}

  const Expr& input(size_t index) const { return backward_.input(index); }
  Expr result(int index) const;
  // Zeros, where the result has none.
  Expr cotangent(int index) const;
  bool has_cotangent(size_t index) const {
    return index < backward_.cotangents.size() && backward_.cotangents[index];
  }
  // The routine's last attribute is 1.
  bool flag(size_t from_end) const;

  // `rule`'s cotangents, or an error for a complex call.
  graph::Cotangents Apply(graph::Cotangents (*rule)(const Adjoint&)) const;
  // An error that says when there is no gradient.
  graph::Cotangents Refuse(std::string_view when) const;

 private:
  const graph::Backward& backward_;
};

// A rule as an Operation's gradient.
template <graph::Cotangents (*kRule)(const Adjoint&)>
graph::Cotangents GradientOf(const graph::Backward& backward) {
  return Adjoint(backward).Apply(kRule);
}

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_ADJOINT_H_
