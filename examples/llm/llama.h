#ifndef STRIDA_EXAMPLES_LLM_LLAMA_H_
#define STRIDA_EXAMPLES_LLM_LLAMA_H_

// The forward pass, as expressions.

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/examples/llm/model.h"
#include "strida/tensor/ops.h"

namespace strida::llm {

enum class Precision : uint8_t {
  // As in llama.cpp: the cache is f16, and what quantized or bf16 weights
  // multiply is rounded to 8 bits or to bf16, which have faster instructions.
  kRounded,
  kExact,  // All but the weights is f32.
};

// What a layer remembers of each token: [key heads, capacity, head width].
struct LayerCache {
  Tensor<> keys;
  Tensor<> values;
};
using Cache = std::vector<LayerCache>;

absl::StatusOr<Cache> EmptyCache(const Model& model, int64_t capacity,
                                 Precision precision);

struct Step {
  Expr logits;                      // [vocabulary], for the token after these.
  std::vector<Assignment> updates;  // They add these tokens to the cache.
};
// `tokens` [n] follow the first `start` in the cache. Both are integers.
Step Forward(const Model& model, Cache& cache, const Expr& tokens,
             const Expr& start, Precision precision);

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_LLAMA_H_
