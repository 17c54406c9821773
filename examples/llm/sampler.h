#ifndef STRIDA_EXAMPLES_LLM_SAMPLER_H_
#define STRIDA_EXAMPLES_LLM_SAMPLER_H_

#include <cstdint>
#include <random>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace strida::llm {

struct SamplerOptions {
  // Divides the logits. 0 always picks the likeliest token.
  double temperature = 0;
  // Draws from the fewest tokens whose probabilities add up to this.
  double top_p = 1;
  uint64_t seed = 0;
};

// Picks tokens. The same options and logits give the same ones.
class Sampler {
 public:
  static absl::StatusOr<Sampler> Create(const SamplerOptions& options);

  // An error if a logit is not finite, as damaged weights make it.
  absl::StatusOr<int32_t> Pick(absl::Span<const float> logits);

 private:
  struct Candidate {
    double weight;
    int32_t token;
  };

  explicit Sampler(const SamplerOptions& options)
      : options_(options), random_(options.seed) {}
  // Drops the candidates past top_p, and gives the weight of the rest.
  double KeepLikeliest(double total);

  SamplerOptions options_;
  std::mt19937_64 random_;
  std::vector<Candidate> candidates_;
};

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_SAMPLER_H_
