// Attention, and rotary embeddings.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/microsoft/table.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/heads.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

double ScaleFor(Call& call, const Expr& query) {
  const double given = call.Float("scale", 0);
  return given != 0 ? given : 1 / std::sqrt(call.Dim(query, 3));
}

// Which keys a mask keeps: it has a flag for each, or each row's end, or the
// ends and then the starts.
Expr KeptKeys(Call& call, const Expr& mask, int64_t batch, int64_t keys) {
  if (mask.rank() == 2) {
    // One column is a placeholder, whatever it holds.
    if (mask.shape()[1] == 1) return Ones({}, DType::kBool, call.device());
    return ExpandDims(mask > 0, {1, 2});
  }
  if (mask.rank() == 3) return ExpandDims(mask > 0, 1);
  const Expr key = Arange(keys, DType::kI32, call.device());
  const Expr bounds = WithTrailingOnes(mask, 4);
  if (mask.shape() == Shape(batch)) return key < bounds;
  if (mask.shape() == Shape(2 * batch)) {
    return (key < Slice(bounds, {Range(0, batch)})) &
           (key >= Slice(bounds, {Range(batch, {})}));
  }
  return absl::UnimplementedError(
      absl::StrCat("a mask of shape ", mask.shape(), " is not supported"));
}

// Of the operators whose queries follow `past` keys, and that have these
// inputs.
Scoring PaddedScoring(Call& call, const Expr& query, const Expr& key,
                      int64_t past, int mask, int bias) {
  Scoring scoring = {
      .mask = call.Optional(bias),
      .scale = ScaleFor(call, query),
      .causal = call.Flag("unidirectional") && call.Dim(query, 2) > 1,
      .offset = Full({}, past, DType::kI64, call.device())};
  if (call.Has(mask)) {
    const Expr penalty =
        Where(KeptKeys(call, call[mask], call.Dim(query, 0), call.Dim(key, 2)),
              Zeros({}, query.dtype(), call.device()),
              call.Float("mask_filter_value", -10000));
    scoring.mask = scoring.mask ? *scoring.mask + penalty : penalty;
  }
  return scoring;
}

// Where an operator that projects its own input keeps its other ones.
struct Places {
  int mask, past, bias;
};

// `projected` has the queries, keys and values side by side. The past and the
// present stack the keys and the values.
Outputs AttendToSelf(Call& call, const Expr& projected, const Places& places) {
  call.Refuse({"do_rotary", "past_present_share_buffer"});
  const Ints sizes =
      call.Get("qkv_hidden_sizes", Ints(3, call.Dim(projected, 2) / 3));
  if (sizes.size() != 3) return Invalid("qkv_hidden_sizes needs three numbers");
  STRIDA_ASSIGN_OR_RETURN(std::vector<Expr> parts, Split(projected, sizes, 2));
  for (Expr& part : parts) part = SplitHeads(call, part, call.Int("num_heads"));
  int64_t past = 0;
  if (call.Has(places.past)) {
    past = call.Dim(call[places.past], 3);
    for (const int i : {0, 1})
      parts[i + 1] = Concat({Slice(call[places.past], {i}), parts[i + 1]}, 2);
  }
  const Scoring scoring =
      PaddedScoring(call, parts[0], parts[1], past, places.mask, places.bias);
  const Expr y =
      AttendByHeads(call, parts[0], parts[1], parts[2], scoring).values;
  return {JoinHeads(call, y), Stack({parts[1], parts[2]})};
}

Outputs Attention(Call& call) {
  call.Refuse(6, "past_sequence_length");
  const Expr y = MatMul(call[0], call[1]);
  return AttendToSelf(call, call.Has(2) ? y + call[2] : y,
                      {.mask = 3, .past = 4, .bias = 5});
}

Outputs IntegerAttention(Call& call) {
  const Expr sums =
      MatMul(Centered(call, call[0], 6, -2), Centered(call, call[1], 7, -1));
  const Expr y = AsType(sums, DType::kF32) * (call[3] * call[4]) + call[2];
  return AttendToSelf(call, AsType(y, call[2].dtype()),
                      {.mask = 5, .past = 8, .bias = -1});
}

Outputs MultiHeadAttention(Call& call) {
  call.Refuse(8, "past_sequence_length");
  call.Refuse(9, "cache_indirection");
  if (call.Wants(3))
    return absl::UnimplementedError("output 'qk' is not supported");
  // Packed inputs are [batch, time, heads, parts, size].
  const auto packed = [&](int input, int part) {
    return SwapAxes(SliceAxis(call[input], 3, part), 1, 2);
  };
  Expr parts[3];
  int64_t start = 0;
  for (const int i : {0, 1, 2}) {
    Expr& x = parts[i];
    x = call[0].rank() == 5 ? packed(0, i)
        : i > 0 && call[1].rank() == 5
            ? packed(1, i - 1)
            : SplitHeads(call, call[i], call.Int("num_heads"));
    const int64_t heads = call.Dim(x, 1), size = call.Dim(x, 3);
    // Keys and values that come split by heads have had their bias.
    if (call.Has(3) && (!call.Has(i) || call[i].rank() != 4)) {
      x = x + Reshape(Slice(call[3], {Range(start, start + heads * size)}),
                      {heads, 1, size});
    }
    start += heads * size;
    if (i > 0 && call.Has(5 + i)) x = Concat({call[5 + i], x}, 2);
  }
  const auto& [query, key, value] = parts;
  const Scoring scoring = PaddedScoring(
      call, query, key, call.Has(6) ? call.Dim(call[6], 2) : 0, 4, 5);
  return {
      JoinHeads(call, AttendByHeads(call, query, key, value, scoring).values),
      key, value};
}

// `x`, split by heads, turned by those rows of the input `cos` and the next.
// `positions` is [batch, time], or [time].
Expr Rotated(Call& call, const Expr& x, const Expr& positions, int cos,
             bool interleaved, const Range& pairs = Range({}, {})) {
  const auto angles = [&](int input) {
    const Expr rows =
        Slice(call.Taken(input, FromStart(positions), 0), {kEllipsis, pairs});
    return Widen(ExpandDims(rows, -3));
  };
  return AsType(RotaryEmbedding(x, angles(cos), angles(cos + 1),
                                {.interleaved = interleaved}),
                x.dtype());
}

Outputs Rotate(Call& call) {
  call.Refuse({"is_packed_batching"});
  if (call.Float("scale", 1) != 1) call.Refuse({"scale"});
  const int64_t given = call.Int("rotary_embedding_dim");
  const int64_t pairs = given > 0 ? given / 2 : call.Dim(call[2], 1);
  const int64_t heads =
      given > 0 ? call.Int("num_heads")
                : call.Dim(call[0], -1) / 2 / std::max<int64_t>(pairs, 1);
  const Expr x = SplitHeads(call, call[0], heads);
  // One number is the first position.
  const Expr positions =
      call[1].rank() < 2
          ? Reshape(call[1], {}) +
                Arange(call.Dim(x, 2), DType::kI64, call.device())
          : call[1];
  const Expr y =
      Rotated(call, x, positions, 2, call.Flag("interleaved"), Range(0, pairs));
  return call[0].rank() == 3 ? JoinHeads(call, y) : y;
}

// The cache `input`, with room for `length` rows, and `rows` at `positions`.
Expr Cached(Call& call, int input, int64_t length, const Expr& positions,
            const Expr& rows) {
  Dims empty = rows.shape().dims();
  empty.resize(4);
  empty[2] = 0;
  const Expr past =
      call.Optional(input).value_or(Zeros(empty, rows.dtype(), call.device()));
  const int64_t more = length - call.Dim(past, 2);
  return PutAlongAxis(
      more > 0 ? Pad(past, {{0, 0}, {0, 0}, {0, more}, {0, 0}}) : past,
      BroadcastTo(ExpandDims(FromStart(positions), {1, 3}), rows.shape()), rows,
      2);
}

Outputs GroupQueryAttention(Call& call) {
  call.Refuse({"kv_cache_bit_width", "sliding_window_cache"});
  for (const std::string_view name : {"k_quant_type", "v_quant_type"}) {
    if (call.Get<std::string>(name, "NONE") != "NONE") call.Refuse({name});
  }
  constexpr std::string_view kLater[] = {"k_scale", "v_scale", "q_norm_weight",
                                         "k_norm_weight", "query_seqlens"};
  for (int i = 0; i < std::ssize(kLater); ++i) call.Refuse(12 + i, kLater[i]);
  const int64_t heads = call.Steps(call.Int("num_heads"));
  const int64_t shared = call.Steps(call.Int("kv_num_heads"));
  if (heads < 1 || shared < 1) return Invalid("it needs heads");
  std::vector<Expr> parts;
  if (call.Has(1)) {
    for (const int i : {0, 1, 2})
      parts.push_back(SplitHeads(call, call[i], i == 0 ? heads : shared));
  } else {
    STRIDA_ASSIGN_OR_RETURN(parts,
                            Split(SplitHeads(call, call[0], heads + 2 * shared),
                                  {heads, shared, shared}, 1));
  }
  const int64_t steps = call.Dim(parts[0], 2);
  const int64_t total = call.ReadInt(6);
  if (total < steps || (total > steps && !call.Has(3))) {
    return Invalid("total_sequence_length is ", total, ", for ", steps,
                   " new tokens", call.Has(3) ? "" : " and no past");
  }
  // The first prompt may be padded at its end, and later ones are not.
  const Expr lengths = Reshape(AsType(call[5], DType::kI64), {-1, 1}) + 1;
  const Expr past = steps == total ? ZerosLike(lengths) : lengths - steps;
  const Expr positions = past + Arange(steps, DType::kI64, call.device());
  for (int i = 0; i < 2 && call.Flag("do_rotary"); ++i) {
    parts[i] = Rotated(call, parts[i], call.Optional(9).value_or(positions), 7,
                       call.Flag("rotary_interleaved"));
  }
  const Expr key = Cached(call, 3, total, positions, parts[1]);
  const Expr value = Cached(call, 4, total, positions, parts[2]);

  // The window counts the query's own key.
  const int64_t window = call.Int("local_window_size", -1);
  Scoring scoring = {.mask = call.Optional(10),
                     .scale = ScaleFor(call, parts[0]),
                     .causal = call.Flag("causal", true),
                     .key_length = lengths,
                     .offset = past,
                     .left_window = window > 0 ? window - 1 : -1,
                     .cap = call.Float("softcap", 0),
                     .sink = call.Optional(11)};
  if (!scoring.sink && call.Int("smooth_softmax") == 1)
    scoring.sink = Zeros(1, DType::kF32, call.device());
  if (call.Wants(3)) {
    scoring.shown =
        call.Int("qk_output") == 2 ? Scoring::kWeights : Scoring::kBiased;
  }
  // Only the fused kernel knows not to read past a sequence's end.
  const auto used = [&](const Expr& cache) {
    const Expr rows = SliceAxis(cache, 2, Range(0, total));
    if (scoring.is_fused()) return scoring.mask ? rows : cache;
    const Expr row = ExpandDims(Arange(total, DType::kI64, call.device()), 1);
    return Where(row < WithTrailingOnes(lengths, 4), rows, 0);
  };
  const auto [y, scores] =
      AttendByHeads(call, parts[0], used(key), used(value), scoring);
  const DType dtype = call[0].dtype();
  return {AsType(JoinHeads(call, y), dtype), key, value,
          AsType(Where(scores == -INFINITY, 0, scores), dtype)};
}

constexpr Operator kOperators[] = {
    {"Attention", 1, 2, 7,
     "do_rotary mask_filter_value num_heads! past_present_share_buffer "
     "qkv_hidden_sizes rotary_embedding_dim scale unidirectional",
     RoundedOnce<Attention>, kMultipliesBy<1>},
    {"GroupQueryAttention",
     1,
     7,
     17,
     "causal do_rotary k_norm_epsilon k_quant_type kv_cache_bit_width "
     "kv_num_heads! local_window_size num_heads! q_norm_epsilon "
     "qk_norm_epsilon qk_output rotary_interleaved scale sliding_window_cache "
     "smooth_softmax softcap v_quant_type",
     GroupQueryAttention,
     {Role::kProduct, kSteeredBy<6>.steering}},
    {"MultiHeadAttention", 1, 1, 10,
     "mask_filter_value num_heads! scale unidirectional", MultiHeadAttention,
     kIsProduct},
    {"QAttention", 1, 5, 9,
     "do_rotary mask_filter_value num_heads! past_present_share_buffer scale "
     "unidirectional",
     IntegerAttention, kMultipliesBy<1>},
    {"RotaryEmbedding", 1, 4, 4,
     "interleaved is_packed_batching num_heads rotary_embedding_dim scale",
     Rotate},
};

}  // namespace

Family MicrosoftAttentionOperators() { return kOperators; }

}  // namespace strida::onnx::internal
