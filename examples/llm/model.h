#ifndef STRIDA_EXAMPLES_LLM_MODEL_H_
#define STRIDA_EXAMPLES_LLM_MODEL_H_

// A Llama-family model in memory, whatever file it came from.

#include <cstdint>
#include <optional>
#include <vector>

#include "strida/tensor/expr.h"

namespace strida::llm {

// Llama 3's way to a longer context: rotations that turn fewer than
// `slow_turns` times in the original context slow down by `factor`, those that
// turn more than `fast_turns` times stay, and those between are blended.
struct RopeScaling {
  double factor;
  double slow_turns;
  double fast_turns;
  double original_context;
};

struct Config {
  int64_t vocabulary;
  int64_t width;
  int64_t mlp_width;
  int64_t layers;
  int64_t heads;
  int64_t key_heads;   // Divides `heads`.
  int64_t head_width;  // Even.
  int64_t context;     // The most tokens that it was trained to see.
  double norm_epsilon;
  double rope_base;
  std::optional<RopeScaling> rope_scaling;
  bool tied_embeddings;
  std::vector<int32_t> end_tokens;
};

// The norms are vectors, and the rest are matrices [inputs, outputs].
struct Layer {
  Expr attention_norm, query, key, value, attention_output;
  Expr mlp_norm, gate, up, down;
};

struct Model {
  Config config;
  Expr embedding;  // [vocabulary, width]
  std::vector<Layer> layers;
  Expr norm;
  Expr unembedding;  // [vocabulary, width], and `embedding` itself if tied.
};

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_MODEL_H_
