#include "strida/examples/llm/perplexity.h"

#include <algorithm>
#include <cmath>

#include "strida/tensor/core/status_macros.h"

namespace strida::llm {
namespace {

// Minus the logarithm of the probability of `token`.
double Surprise(absl::Span<const float> logits, int32_t token) {
  const float best = std::ranges::max(logits);
  double total = 0;
  for (const float logit : logits) total += std::exp(logit - best);
  return std::log(total) + best - logits[token];
}

}  // namespace

absl::StatusOr<double> Perplexity(Decoder& decoder,
                                  absl::Span<const int32_t> tokens,
                                  int64_t window) {
  double surprise = 0;
  double count = 0;
  for (; std::ssize(tokens) >= window; tokens.remove_prefix(window)) {
    decoder.Reset();
    for (int64_t fed = 0, next = window / 2; next < window; fed = next++) {
      STRIDA_ASSIGN_OR_RETURN(const auto logits,
                              decoder.Feed(tokens.subspan(fed, next - fed)));
      surprise += Surprise(logits, tokens[next]);
      ++count;
    }
  }
  return std::exp(surprise / count);
}

}  // namespace strida::llm
