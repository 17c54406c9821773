#include "strida/tensor/autograd/marks.h"

#include <utility>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/backward.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/internal/views.h"

namespace strida::autograd {
namespace {

Expr First(const graph::Node& call) { return call.inputs[0]; }

}  // namespace

constexpr graph::Operation kStopGradient = {"StopGradient", First};
constexpr graph::Operation kArgument = {"an argument", First};
constexpr graph::Operation kCustomGradient = {"CustomGradient", First};
constexpr graph::Operation kRecompute = {"Recompute", First};

Expr Marked(const graph::Operation& mark, graph::Operands inputs) {
  const Expr value = inputs[0];
  return graph::MakeCall(mark, graph::Kind::kCall, value.dtype(), value.shape(),
                         std::move(inputs));
}

Expr After(const Expr& earlier, const Expr& x) {
  static constexpr graph::Operation kAfter = {
      "Recompute",
      [](const graph::Node& call) {
        const Expr corner = internal::Arrange(call.inputs[1], {});
        return graph::Select(graph::Convert(corner, DType::kBool),
                             call.inputs[0], call.inputs[0]);
      },
      [](const graph::Backward& backward) {
        return graph::Cotangents{backward.cotangent()};
      }};
  return Marked(kAfter, {x, earlier});
}

}  // namespace strida::autograd
