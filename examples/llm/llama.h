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
  // As in llama.cpp: the cache is f16, and what quantized weights multiply is
  // rounded to 8 bits, which have faster instructions. So is a prompt to bf16,
  // for bf16 weights.
  kRounded,
  kExact,  // All but the weights is f32.
};

// What each layer remembers of each token: [2 * key heads, capacity, head
// width]. The keys come before the values, so that one kernel writes both.
using Cache = std::vector<Tensor<>>;

absl::StatusOr<Cache> EmptyCache(const Model& model, int64_t capacity,
                                 Precision precision);

struct Step {
  Expr logits;                      // [1, vocabulary], for the next token.
  std::vector<Assignment> updates;  // They add these tokens to the cache.
};
// `tokens` [n] follow the first `start` in the cache. Both are integers.
Step Forward(const Model& model, Cache& cache, const Expr& tokens,
             const Expr& start, Precision precision);

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_LLAMA_H_
