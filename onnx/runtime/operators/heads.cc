#include "strida/onnx/runtime/operators/heads.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

// Repeats each head of `x` for the consecutive heads of `query` that share it.
Expr ShareHeads(Call& call, const Expr& x, const Expr& query) {
  return Repeat(x, call.Dim(query, 1) / std::max<int64_t>(call.Dim(x, 1), 1),
                1);
}

// The mask, with the keys outside the windows at -infinity. With `is_whole`, so
// are those that the other fields hide.
std::optional<Expr> BiasOf(Call& call, const Scoring& scoring,
                           const Expr& query, int64_t keys, bool is_whole) {
  std::optional<Expr> bias = scoring.mask;
  const auto keep = [&](const Expr& visible) {
    bias =
        Where(visible, bias.value_or(Zeros({}, query.dtype(), call.device())),
              -INFINITY);
  };
  const Expr key = Arange(keys, DType::kI64, call.device());
  Expr own =
      ExpandDims(Arange(call.Dim(query, 2), DType::kI64, call.device()), 1);
  if (scoring.offset) own = own + WithTrailingOnes(*scoring.offset, 4);
  if (scoring.left_window >= 0) keep(own - key <= scoring.left_window);
  if (scoring.right_window >= 0) keep(key - own <= scoring.right_window);
  if (is_whole && scoring.causal) keep(key <= own);
  if (is_whole && scoring.key_length)
    keep(key < WithTrailingOnes(*scoring.key_length, 4));
  return bias;
}

}  // namespace

Expr SplitHeads(Call& call, const Expr& x, int64_t heads) {
  if (x.rank() == 4) return x;
  if (heads < 1) return Invalid("an input of rank 3 needs the number of heads");
  const Shape shape = {call.Dim(x, 0), call.Dim(x, 1), heads,
                       call.Dim(x, 2) / heads};
  return SwapAxes(Reshape(x, shape), 1, 2);
}

Expr JoinHeads(Call& call, const Expr& x) {
  return Reshape(SwapAxes(x, 1, 2), {call.Dim(x, 0), call.Dim(x, 2),
                                     call.Dim(x, 1) * call.Dim(x, 3)});
}

Attended AttendByHeads(Call& call, const Expr& query, const Expr& key,
                       const Expr& value, const Scoring& scoring) {
  if (std::min(scoring.left_window, scoring.right_window) < -1)
    call.Fail("a window's size is below -1");
  const int64_t keys = call.Dim(key, 2);
  const bool is_fused = scoring.is_fused();
  const std::optional<Expr> bias =
      BiasOf(call, scoring, query, keys, /*is_whole=*/!is_fused);
  if (is_fused) {
    return {
        ScaledDotProductAttention(
            query, key, value,
            {.mask = bias,
             .scale = scoring.scale,
             .causal = scoring.causal,
             .key_length = scoring.key_length,
             .causal_offset = scoring.causal ? scoring.offset : std::nullopt}),
        {}};
  }
  Expr stages[4];
  auto& [scaled, capped, biased, weights] = stages;
  scaled = MatMul(Widen(query),
                  MatrixTranspose(ShareHeads(call, Widen(key), query))) *
           scoring.scale;
  capped = scoring.cap > 0 ? Tanh(scaled / scoring.cap) * scoring.cap : scaled;
  biased = bias ? capped + *bias : capped;
  if (scoring.sink) {
    const Expr sinks = BroadcastTo(
        AlongAxis(Widen(*scoring.sink), 1, 4),
        {call.Dim(query, 0), call.Dim(query, 1), call.Dim(query, 2), 1});
    weights = SliceAxis(Softmax(Concat({biased, sinks}, 3)), 3, Range(0, keys));
  } else {
    weights = Softmax(biased);
  }
  if (bias)
    weights = Where(All(*bias == -INFINITY, -1, /*keepdims=*/true), 0, weights);
  return {MatMul(weights, ShareHeads(call, value, query)),
          stages[scoring.shown.value_or(Scoring::kWeights)]};
}

}  // namespace strida::onnx::internal
