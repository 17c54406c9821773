#include "strida/examples/llm/sampler.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>

#include "absl/status/status.h"

namespace strida::llm {

absl::StatusOr<Sampler> Sampler::Create(const SamplerOptions& options) {
  if (!std::isfinite(options.temperature) || options.temperature < 0) {
    return absl::InvalidArgumentError("the temperature must be 0 or more");
  }
  if (std::isnan(options.top_p) || options.top_p <= 0 || options.top_p > 1) {
    return absl::InvalidArgumentError("top-p must be above 0 and at most 1");
  }
  return Sampler(options);
}

absl::StatusOr<int32_t> Sampler::Pick(absl::Span<const float> logits) {
  // One pass, with a branch that is seldom taken.
  const float* best = logits.begin();
  float highest = std::numeric_limits<float>::lowest();
  for (const float& logit : logits) {
    if (logit <= highest && logit >= std::numeric_limits<float>::lowest()) {
      continue;
    }
    if (!std::isfinite(logit)) {
      return absl::InvalidArgumentError(
          "the model's output is not finite; are its weights damaged?");
    }
    best = &logit;
    highest = logit;
  }
  if (options_.temperature == 0) {
    return static_cast<int32_t>(best - logits.begin());
  }

  candidates_.clear();
  double total = 0;
  for (int32_t token = 0; token < std::ssize(logits); ++token) {
    const double weight =
        std::exp((double{logits[token]} - *best) / options_.temperature);
    if (weight > 0) candidates_.push_back({weight, token});
    total += weight;
  }
  if (options_.top_p < 1) total = KeepLikeliest(total);

  // The standard fixes the generator's output, but not its distributions'.
  double rest = std::ldexp(static_cast<double>(random_() >> 11), -53) * total;
  for (const auto [weight, token] : candidates_) {
    rest -= weight;
    if (rest < 0) return token;
  }
  return candidates_.back().token;
}

double Sampler::KeepLikeliest(double total) {
  // Those under this floor weigh less than 1 - top_p together, and most are.
  const double floor =
      std::min(1.0, (1 - options_.top_p) * total /
                        static_cast<double>(candidates_.size()));
  std::erase_if(candidates_, [&](Candidate c) { return c.weight < floor; });
  std::ranges::stable_sort(candidates_, std::greater(), &Candidate::weight);
  size_t count = 0;
  double kept = 0;
  while (count < candidates_.size() && kept < options_.top_p * total) {
    kept += candidates_[count++].weight;
  }
  candidates_.resize(count);
  return kept;
}

}  // namespace strida::llm
