// Attention and rotary embeddings.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/onnx/runtime/recurrence.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

// [batch, time, heads * size] as [batch, heads, time, size]; rank 4 is that.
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

// Repeats each head of `x` for the consecutive heads of `query` that share it.
Expr ShareHeads(Call& call, const Expr& x, const Expr& query) {
  return Repeat(x, call.Dim(query, 1) / std::max<int64_t>(call.Dim(x, 1), 1),
                1);
}

// What the mask adds to the scores.
std::optional<Expr> Bias(Call& call, DType dtype, int64_t keys) {
  if (!call.Has(3)) return std::nullopt;
  std::vector<PadWidth> widths(std::max(call[3].rank(), 1));
  const int64_t length = call.Dim(call[3], -1);
  if (length > keys && length > 1) {
    call.Fail("a mask of shape ", call[3].shape(), " does not suit ", keys,
              " keys");
  }
  // From opset 24 a short mask hides the other keys, where it once broadcast.
  if (call.opset() >= 24 || length != 1) widths.back().after = keys - length;
  if (call[3].dtype() != DType::kBool) {
    return Pad(AsType(call[3], dtype), widths, {.value = -INFINITY});
  }
  return Where(Pad(call[3], widths), Zeros({}, dtype, call.device()),
               -INFINITY);
}

// The options' mask, with the keys that their other fields hide at -infinity.
std::optional<Expr> WholeBias(Call& call, const AttentionOptions& options,
                              const Expr& query, int64_t keys) {
  std::optional<Expr> bias = options.mask;
  const auto keep = [&](const Expr& visible) {
    bias =
        Where(visible, bias.value_or(Zeros({}, query.dtype(), call.device())),
              -INFINITY);
  };
  const Expr key = Arange(keys, DType::kI64, call.device());
  if (options.causal) {
    Expr row =
        ExpandDims(Arange(call.Dim(query, 2), DType::kI64, call.device()), 1);
    if (options.causal_offset)
      row = row + WithTrailingOnes(*options.causal_offset, 4);
    keep(key <= row);
  }
  if (options.key_length) keep(key < WithTrailingOnes(*options.key_length, 4));
  return bias;
}

Outputs Attend(Call& call) {
  const DType dtype = call[0].dtype();
  Expr query = SplitHeads(call, call[0], call.Int("q_num_heads"));
  // The bias takes the query's dtype, which must not round the mask.
  if (call.Has(3) && call[3].dtype() != DType::kBool &&
      call[3].dtype() != dtype) {
    query = Widen(query);
  }
  Expr key = SplitHeads(call, call[1], call.Int("kv_num_heads"));
  Expr value = SplitHeads(call, call[2], call.Int("kv_num_heads"));
  if (call.Has(4)) key = Concat({call[4], key}, 2);
  if (call.Has(5)) value = Concat({call[5], value}, 2);
  const double scale = call.Float("scale", 1 / std::sqrt(call.Dim(query, 3)));
  AttentionOptions options = {
      .mask = Bias(call, query.dtype(), call.Dim(key, 2)),
      .scale = scale,
      .causal = call.Flag("is_causal")};
  if (call.Has(6)) options.key_length = WithTrailingOnes(call[6], 2);
  // The keys before the first query's: with a cache of fixed size, the queries
  // are those of the last valid keys.
  if (options.causal && call.Has(4)) {
    options.causal_offset =
        Full({}, call.Dim(call[4], 2), DType::kI64, call.device());
  } else if (options.causal && options.key_length) {
    options.causal_offset = *options.key_length - call.Dim(query, 2);
  }
  const double cap = call.Float("softcap", 0);
  const auto finish = [&](const Expr& y) {
    return AsType(call[0].rank() == 3 ? JoinHeads(call, y) : y, dtype);
  };
  if (cap <= 0 && !call.Wants(3)) {
    return {finish(ScaledDotProductAttention(query, key, value, options)), key,
            value};
  }
  const std::optional<Expr> bias =
      WholeBias(call, options, query, call.Dim(key, 2));
  // The stages of the scores, in the order of qk_matmul_output_mode.
  Expr stages[4];
  stages[0] = MatMul(Widen(query),
                     MatrixTranspose(ShareHeads(call, Widen(key), query))) *
              scale;
  stages[1] = cap > 0 ? Tanh(stages[0] / cap) * cap : stages[0];
  stages[2] = bias ? stages[1] + *bias : stages[1];
  stages[3] = Softmax(stages[2]);
  if (bias) {
    stages[3] =
        Where(All(*bias == -INFINITY, -1, /*keepdims=*/true), 0, stages[3]);
  }
  const int stage = call.Axis(call.Int("qk_matmul_output_mode"), 4);
  return {finish(MatMul(stages[3], ShareHeads(call, value, query))), key, value,
          AsType(stages[stage], dtype)};
}

// A state of [batch, heads, key size, value size], updated at each time step.
Outputs AttendLinearly(Call& call) {
  const int rule =
      call.Choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  const bool decays = rule <= 1;
  const bool corrects = rule % 2 == 0;
  const int64_t heads = call.Int("kv_num_heads");
  const auto split = [&](int input, int64_t count) {
    return SplitHeads(call, AsType(call[input], DType::kF32), count);
  };
  const Expr query = split(0, call.Int("q_num_heads"));
  const Expr key = split(1, heads);
  const Expr value = split(2, heads);
  const int64_t batch = call.Dim(key, 0);
  const int64_t size = call.Dim(key, 3);
  const Expr initial = call.Has(3)
                           ? AsType(call[3], DType::kF32)
                           : Zeros({batch, heads, size, call.Dim(value, 3)},
                                   DType::kF32, call.device());
  const Shape shared = {batch, heads,
                        call.Dim(query, 1) / std::max<int64_t>(heads, 1), size};
  std::vector<Expr> sequences = {query, key, value};
  if (decays) sequences.push_back(Exp(split(4, heads)));
  if (corrects) sequences.push_back(split(5, call.Dim(call[5], 2)));
  // Each step is then [batch, heads, 1, size].
  for (Expr& x : sequences) x = ExpandDims(MoveAxis(x, 2, 0), 3);
  const auto read = [&](const Expr& row, const Expr& memory) {
    return Flatten(MatMul(Reshape(row, shared), memory), 1);
  };
  const auto step = [&](absl::Span<const Expr> state,
                        absl::Span<const Expr> rows) {
    Expr memory = decays ? state[1] * MatrixTranspose(rows[3]) : state[1];
    Expr written = rows[2];
    if (corrects) written = rows.back() * (written - MatMul(rows[1], memory));
    memory = memory + MatrixTranspose(rows[1]) * written;
    return std::vector{read(rows[0], memory), memory};
  };
  const Expr blank =
      ZerosLike(read(Zeros(shared, DType::kF32, call.device()), initial));
  STRIDA_ASSIGN_OR_RETURN(
      const Recurred done,
      Recur(call,
            {.state = {blank, initial}, .sequences = sequences, .step = step}));
  const double scale = call.Float("scale", 0);
  const Expr y =
      SwapAxes(done.history, 0, 1) * (scale == 0 ? 1 / std::sqrt(size) : scale);
  return {AsType(y, call[0].dtype()),
          AsType(done.state[1], call[call.Has(3) ? 3 : 0].dtype())};
}

Outputs Rotate(Call& call) {
  const Expr x = SplitHeads(call, call[0], call.Int("num_heads"));
  const int64_t given = call.Int("rotary_embedding_dim");
  const int64_t size = given == 0 ? call.Dim(x, 3) : given;
  const auto table = [&](int input) {
    const Expr rows = call.Has(3) ? Take(call[input], call[3], 0) : call[input];
    return Widen(Slice(rows, {kAll, kNewAxis, kAll, Range(0, size / 2)}));
  };
  const Expr cos = table(1);
  STRIDA_RETURN_IF_ERROR(cos.status());
  if (2 * call.Dim(cos, -1) != size) {
    return Invalid("angles of shape ", call[1].shape(), " do not suit ", size,
                   " features");
  }
  const Expr y =
      AsType(RotaryEmbedding(x, cos, table(2),
                             {.interleaved = call.Flag("interleaved")}),
             x.dtype());
  return call[0].rank() == 3 ? JoinHeads(call, y) : y;
}

constexpr Operator kOperators[] = {
    {"Attention", 23, 3, 7,
     "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap "
     "softmax_precision",
     Attend, kIsProduct},
    {"LinearAttention", 27, 3, 6,
     "chunk_size kv_num_heads! q_num_heads! scale update_rule", AttendLinearly,
     kRunsAlone},
    {"RotaryEmbedding", 23, 3, 4, "interleaved num_heads rotary_embedding_dim",
     Rotate},
};

}  // namespace

Family AttentionOperators() { return kOperators; }

}  // namespace strida::onnx::internal
