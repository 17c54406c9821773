#ifndef STRIDA_EXAMPLES_LLM_SAMPLER_H_
#define STRIDA_EXAMPLES_LLM_SAMPLER_H_

#include <cstdint>
#include <random>

#include "absl/status/statusor.h"
#include "strida/tensor/ops.h"

namespace strida::llm {

struct SamplerOptions {
  // Divides the logits. 0 always picks the likeliest token.
  double temperature = 0;
  // Draws from the fewest tokens whose probabilities add up to this.
  double top_p = 1;
  uint64_t seed = 0;
};

// Picks tokens, on the device that has the logits. The same options and logits
// give the same ones.
class Sampler {
 public:
  static absl::StatusOr<Sampler> Create(const SamplerOptions& options);
  Sampler() : Sampler(SamplerOptions{}) {}

  // The token that the f32 `draw` picks from a row of `logits`, for Read.
  Expr Pick(const Expr& logits, const Expr& draw) const;
  // An error if a logit was not finite, as damaged weights make it.
  static absl::StatusOr<int32_t> Read(const TensorView<>& pick);

  // Whether Pick ignores its draw.
  bool is_greedy() const { return options_.temperature == 0; }
  // The next of the seed's numbers, from 0 to below 1.
  float Draw();

 private:
  explicit Sampler(const SamplerOptions& options)
      : options_(options), random_(options.seed) {}

  SamplerOptions options_;
  std::mt19937_64 random_;
};

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_SAMPLER_H_
