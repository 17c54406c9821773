// RotaryEmbedding of nn.h.

#include <cstdint>
#include <tuple>

#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/nn.h"

namespace strida {
namespace {

using formula::Term;
using graph::Columns;
using internal::AxisRange;
using internal::Cast;
using internal::Chain;
using internal::Extents;
using internal::SliceAxis;

struct RotaryAttributes {
  auto Fields() { return std::tie(interleaved); }
  bool interleaved;
};

// Gives the pairs an axis of 2, so that one kernel computes both halves.
Expr Decompose(const graph::Node& call) {
  const Expr& x = call.inputs[0];
  const int last = x.rank() - 1;
  const int64_t pairs = Columns(call.inputs[1]);
  const bool interleaved = call.Get<RotaryAttributes>().interleaved;
  const auto split = [&](const Expr& y, int64_t count, int64_t sides) {
    return graph::Reshape(
        y, Chain({Extents(y, AxisRange(0, y.rank() - 1)),
                  interleaved ? Dims{count, sides} : Dims{sides, count}}));
  };
  const auto wide = [](const Expr& y) { return Term(internal::Widen(y)); };
  const Expr rotated = SliceAxis(x, last, Range(0, 2 * pairs));
  const Expr own = split(rotated, pairs, 2);
  const Expr partner =
      SliceAxis(own, interleaved ? last + 1 : last, Range({}, {}, -1));
  // The sign goes with the sines, which are fewer, and which layers share.
  const Expr sines = split(call.inputs[2], pairs, 1);
  const Term sin = wide(sines);
  const Term side(graph::Broadcast(
      split(graph::Iota(2, DType::kI32, {}), 1, 2),
      internal::WithExtent(sines.shape(), sines.rank() - (interleaved ? 1 : 2),
                           2)));
  const Term turned = wide(own) * wide(split(call.inputs[1], pairs, 1)) +
                      wide(partner) * Select(side == 0, -sin, sin);
  return graph::Join({graph::Reshape(Cast(turned, call.dtype), rotated.shape()),
                      SliceAxis(x, last, Range(2 * pairs, {}))},
                     last);
}

constexpr graph::Operation kRotary = {"RotaryEmbedding", Decompose};

}  // namespace

Expr RotaryEmbedding(const Expr& x, const Expr& cos, const Expr& sin,
                     const RotaryOptions& options) {
  const internal::Operands operands = {x, cos, sin};
  return internal::Operation(kRotary.name, operands, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const DType dtype, internal::FloatDType(operands));
    for (const Expr* operand : operands) {
      STRIDA_RETURN_IF_ERROR(internal::CheckRankAtLeast(*operand, 1));
    }
    const int64_t pairs = Columns(cos);
    if (Columns(sin) != pairs || pairs > Columns(x) / 2) {
      return internal::Invalid("the angles ", internal::Describe({cos, sin}),
                               " do not suit the features of ",
                               internal::Describe(x));
    }
    const Shape angles = internal::WithExtent(x.shape(), x.rank() - 1, pairs);
    STRIDA_RETURN_IF_ERROR(internal::CheckBroadcasts("cos", cos, angles));
    STRIDA_RETURN_IF_ERROR(internal::CheckBroadcasts("sin", sin, angles));
    if (pairs == 0) return Cast(x, dtype);
    return graph::MakeCall(
        kRotary, graph::Kind::kCall, dtype, x.shape(),
        {Cast(x, dtype), Cast(cos, dtype), Cast(sin, dtype)},
        graph::Encode(RotaryAttributes{options.interleaved}));
  });
}

}  // namespace strida
