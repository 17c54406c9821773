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
  // Whether the rotated pairs of features are neighbours, as in GGUF, and not
  // half a head apart.
  bool rotates_neighbours;
  bool tied_embeddings;
  std::vector<int32_t> end_tokens;
};

// A matrix [inputs, outputs], as narrow as its file has it.
struct Linear {
  Expr matrix;
  bool is_quantized = false;
};

struct Layer {
  Expr attention_norm;
  // Their outputs are the queries and then the keys. It is one matrix, and so
  // one product, unless the file stores the two in different ways.
  std::vector<Linear> query_key;
  Linear value, attention_output;
  Expr mlp_norm;
  Linear gate, up, down;
};

struct Model {
  Config config;
  Linear embedding;  // [width, vocabulary]
  // In radians for each position, one for each pair of a head's features.
  Expr frequencies;
  std::vector<Layer> layers;
  Expr norm;
  Linear unembedding;  // `embedding` itself if they are tied.
};

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_MODEL_H_
