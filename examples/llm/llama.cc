#include "strida/examples/llm/llama.h"

#include <cstddef>
#include <vector>

#include "strida/tensor/quantized/quantized_ops.h"

namespace strida::llm {
namespace {

// `x` as a product by `weights` takes it fastest. It stays f32, so that the
// product's sums do.
Expr Rounded(const Expr& x, const Linear& weights) {
  if (weights.is_quantized) return RoundToInt8(x);
  // One row only waits for the weights.
  if (weights.matrix.dtype() != DType::kBF16 || x.shape()[0] == 1) return x;
  return AsType(AsType(x, DType::kBF16), DType::kF32);
}

}  // namespace

absl::StatusOr<Cache> EmptyCache(const Model& model, int64_t capacity,
                                 Precision precision) {
  const Shape shape = {2 * model.config.key_heads, capacity,
                       model.config.head_width};
  const DType dtype =
      precision == Precision::kExact ? DType::kF32 : DType::kF16;
  const Device& device = model.norm.device();
  Cache cache(model.layers.size());
  for (Tensor<>& layer : cache) {
    STRIDA_ASSIGN_OR_RETURN(layer, Empty(shape, dtype, device));
  }
  return cache;
}

Step Forward(const Model& model, Cache& cache, const Expr& tokens,
             const Expr& start, Precision precision) {
  const Config& config = model.config;
  const Device& device = model.norm.device();
  const int64_t n = tokens.shape().num_elements();
  const Expr positions =
      start + Reshape(Arange(n, start.dtype(), device), {n, 1, 1});
  const Expr angles = AsType(positions, DType::kF32) * model.frequencies;
  const Expr cos = Cos(angles);
  const Expr sin = Sin(angles);
  const AttentionOptions past = {.causal = true, .key_length = start + n};
  Step step;

  const auto norm = [&](const Expr& x, const Expr& scale) {
    return RmsNorm(x, scale, {.epsilon = config.norm_epsilon});
  };
  const auto apply = [&](const Linear& weights, const Expr& x) {
    return MatMul(precision == Precision::kExact ? x : Rounded(x, weights),
                  weights.matrix);
  };
  // [n, heads * head width] to [n, heads, head width].
  const auto heads = [&](const Expr& x) {
    return Reshape(x, {n, -1, config.head_width});
  };
  // Queries and keys only meet each other, so any order of features will do.
  // Neighbours are parted, since pairs of halves rotate in whole vectors.
  const auto rotate = [&](Expr x) {
    if (config.rotates_neighbours) {
      x = SwapAxes(Reshape(x, {n, -1, config.head_width / 2, 2}), 2, 3);
    }
    return RotaryEmbedding(heads(x), cos, sin);
  };
  // All of `memory`, with these tokens' keys and values at their positions. The
  // queries are narrowed too, so that the kernel that rotates both can do it.
  const auto remember = [&](Tensor<>& memory, const Expr& query_key,
                            const Expr& values) {
    const Expr all = Concat({AsType(query_key, memory.dtype()),
                             heads(AsType(values, memory.dtype()))},
                            1);
    const Expr rows = Slice(all, {kAll, Range(config.heads, {})});
    step.updates.push_back(
        {memory, PutAlongAxis(memory, Reshape(positions, {1, n, 1}),
                              SwapAxes(rows, 0, 1), 1)});
    return step.updates.back().value;
  };

  Expr x =
      AsType(Take(Transpose(model.embedding.matrix), tokens, 0), DType::kF32);
  for (size_t i = 0; i < model.layers.size(); ++i) {
    const Layer& layer = model.layers[i];
    Expr h = norm(x, layer.attention_norm);
    std::vector<Expr> products;
    products.reserve(layer.query_key.size());
    for (const Linear& weights : layer.query_key) {
      products.push_back(apply(weights, h));
    }
    const Expr query_key = rotate(Concat(products, 1));
    Expr query =
        SwapAxes(Slice(query_key, {kAll, Range(0, config.heads)}), 0, 1);
    const Expr memory = remember(cache[i], query_key, apply(layer.value, h));
    const Expr keys = Slice(memory, {Range(0, config.key_heads)});
    const Expr values = Slice(memory, {Range(config.key_heads, {})});
    if (i + 1 == model.layers.size()) {
      // From here on only the last token matters.
      x = Slice(x, {Range(n - 1, n)});
      query = Slice(query, {kAll, Range(n - 1, n)});
    }
    h = SwapAxes(ScaledDotProductAttention(query, keys, values, past), 0, 1);
    x = x + apply(layer.attention_output,
                  Reshape(h, {-1, config.heads * config.head_width}));

    h = norm(x, layer.mlp_norm);
    x = x + apply(layer.down, Silu(apply(layer.gate, h)) * apply(layer.up, h));
  }
  step.logits = apply(model.unembedding, norm(x, model.norm));
  return step;
}

}  // namespace strida::llm
