// Attention and rotary embeddings.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/heads.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/onnx/runtime/recurrence.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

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
  Scoring scoring = {
      .mask = Bias(call, query.dtype(), call.Dim(key, 2)),
      .scale = call.Float("scale", 1 / std::sqrt(call.Dim(query, 3))),
      .causal = call.Flag("is_causal"),
      .left_window = call.Int("left_window_size", -1),
      .right_window = call.Int("right_window_size", -1),
      .cap = call.Float("softcap", 0)};
  if (call.Has(6)) scoring.key_length = WithTrailingOnes(call[6], 2);
  // With a cache of fixed size, the queries are those of the last valid keys.
  if (call.Has(4)) {
    scoring.offset = Full({}, call.Dim(call[4], 2), DType::kI64, call.device());
  } else if (scoring.key_length) {
    scoring.offset = *scoring.key_length - call.Dim(query, 2);
  }
  if (call.Wants(3)) {
    scoring.shown = static_cast<Scoring::Stage>(
        call.Axis(call.Int("qk_matmul_output_mode"), 4));
  }
  const auto [y, scores] = AttendByHeads(call, query, key, value, scoring);
  return {AsType(call[0].rank() == 3 ? JoinHeads(call, y) : y, dtype), key,
          value, AsType(scores, dtype)};
}

// A state of [batch, heads, key size, value size], updated at each time step.
Outputs AttendLinearly(Call& call) {
  const int rule =
      call.Choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  const bool decays = rule <= 1;
  const bool corrects = rule % 2 == 0;
  // With heads of their own, the values share those of the queries and keys.
  const int64_t key_heads = call.Int("kv_num_heads");
  const int64_t heads =
      call.Flag("v_num_heads") ? call.Int("v_num_heads") : key_heads;
  if (key_heads < 1 || heads < 1 || heads % key_heads != 0) {
    return Invalid(heads, " heads of values do not suit ", key_heads,
                   " of keys");
  }
  const auto split = [&](int input, int64_t count) {
    return SplitHeads(call, AsType(call[input], DType::kF32), count);
  };
  const Expr query =
      Repeat(split(0, call.Int("q_num_heads")), heads / key_heads, 1);
  const Expr key = Repeat(split(1, key_heads), heads / key_heads, 1);
  const Expr value = split(2, heads);
  const int64_t batch = call.Dim(key, 0);
  const int64_t size = call.Dim(key, 3);
  const Expr initial = call.Has(3)
                           ? AsType(call[3], DType::kF32)
                           : Zeros({batch, heads, size, call.Dim(value, 3)},
                                   DType::kF32, call.device());
  const Shape shared = {batch, heads, call.Dim(query, 1) / heads, size};
  std::vector<Expr> sequences = {query, key, value};
  if (decays) sequences.push_back(Exp(split(4, heads)));
  if (corrects) sequences.push_back(split(5, call.Dim(call[5], 2)));
  // Each step is then [batch, heads, 1, size].
  for (Expr& x : sequences) x = ExpandDims(MoveAxis(x, 2, 0), 3);
  // A step's output, and after it the state if its history is wanted.
  const auto read = [&](const Expr& row, const Expr& memory) {
    const Expr output = Flatten(MatMul(Reshape(row, shared), memory), 1);
    return call.Wants(2) ? Concat({output, Flatten(memory, 1)}, 1) : output;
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
  const Expr history = SwapAxes(done.history, 0, 1);
  const int64_t width = call.Dim(query, 1) * call.Dim(value, 3);
  const Expr y = SliceAxis(history, 2, Range(0, width)) *
                 (scale == 0 ? 1 / std::sqrt(size) : scale);
  Dims steps = initial.shape().dims();
  steps.insert(steps.begin() + std::min(initial.rank(), 1), call.Dim(key, 2));
  const DType held = call[call.Has(3) ? 3 : 0].dtype();
  return {
      AsType(y, call[0].dtype()), AsType(done.state[1], held),
      AsType(Reshape(SliceAxis(history, 2, Range(width, {})), steps), held)};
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
     "is_causal kv_num_heads left_window_size q_num_heads "
     "qk_matmul_output_mode right_window_size scale softcap softmax_precision",
     Attend, kIsProduct},
    {"LinearAttention", 27, 3, 6,
     "chunk_size kv_num_heads! q_num_heads! scale update_rule v_num_heads",
     AttendLinearly, kRunsAlone},
    {"RotaryEmbedding", 23, 3, 4, "interleaved num_heads rotary_embedding_dim",
     Rotate},
};

}  // namespace

Family AttentionOperators() { return kOperators; }

}  // namespace strida::onnx::internal
