#include "strida/examples/llm/llama.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>

namespace strida::llm {
namespace {

// In radians for each position, one for each pair of a head's features.
Expr Frequencies(const Config& config, const Device& device) {
  std::vector<float> frequencies;
  for (int64_t i = 0; i < config.head_width; i += 2) {
    double frequency =
        std::pow(config.rope_base, -static_cast<double>(i) /
                                       static_cast<double>(config.head_width));
    if (const auto& scaling = config.rope_scaling) {
      const double turns =
          scaling->original_context * frequency / (2 * std::numbers::pi);
      const double fast = (turns - scaling->slow_turns) /
                          (scaling->fast_turns - scaling->slow_turns);
      frequency = std::lerp(frequency / scaling->factor, frequency,
                            std::clamp(fast, 0.0, 1.0));
    }
    frequencies.push_back(static_cast<float>(frequency));
  }
  return AsArray(frequencies, {-1}, device);
}

}  // namespace

absl::StatusOr<Cache> EmptyCache(const Model& model, int64_t capacity) {
  const Shape shape = {model.config.key_heads, capacity,
                       model.config.head_width};
  const Device& device = model.embedding.device();
  Cache cache(model.layers.size());
  for (LayerCache& layer : cache) {
    STRIDA_ASSIGN_OR_RETURN(layer.keys, Empty(shape, DType::kF32, device));
    STRIDA_ASSIGN_OR_RETURN(layer.values, Empty(shape, DType::kF32, device));
  }
  return cache;
}

Step Forward(const Model& model, Cache& cache, const Expr& tokens,
             const Expr& start) {
  const Config& config = model.config;
  const Device& device = model.embedding.device();
  const int64_t n = tokens.shape().num_elements();
  const Expr positions =
      start + Reshape(Arange(n, start.dtype(), device), {1, n, 1});
  const Expr angles =
      AsType(positions, DType::kF32) * Frequencies(config, device);
  const Expr cos = Cos(angles);
  const Expr sin = Sin(angles);
  const AttentionOptions past = {.causal = true, .key_length = start + n};
  Step step;

  const auto norm = [&](const Expr& x, const Expr& scale) {
    return RmsNorm(x, scale, {.epsilon = config.norm_epsilon});
  };
  // [n, heads * head width] to [heads, n, head width].
  const auto heads = [&](const Expr& x) {
    return SwapAxes(Reshape(x, {n, -1, config.head_width}), 0, 1);
  };
  // All of `memory`, with `rows` at these tokens' positions.
  const auto remember = [&](Tensor<>& memory, const Expr& rows) {
    step.updates.push_back({memory, PutAlongAxis(memory, positions, rows, 1)});
    return step.updates.back().value;
  };

  Expr x = Take(model.embedding, tokens, 0);
  for (size_t i = 0; i < model.layers.size(); ++i) {
    const Layer& layer = model.layers[i];
    Expr h = norm(x, layer.attention_norm);
    Expr query = RotaryEmbedding(heads(MatMul(h, layer.query)), cos, sin);
    Expr key = RotaryEmbedding(heads(MatMul(h, layer.key)), cos, sin);
    Expr keys = remember(cache[i].keys, key);
    Expr values = remember(cache[i].values, heads(MatMul(h, layer.value)));
    h = ScaledDotProductAttention(query, keys, values, past);
    x = x + MatMul(Reshape(SwapAxes(h, 0, 1), {n, -1}), layer.attention_output);

    h = norm(x, layer.mlp_norm);
    x = x +
        MatMul(Silu(MatMul(h, layer.gate)) * MatMul(h, layer.up), layer.down);
  }
  // On the left, a tied table serves as it is, with no packed copy.
  step.logits = MatMul(model.unembedding, norm(Slice(x, {-1}), model.norm));
  return step;
}

}  // namespace strida::llm
