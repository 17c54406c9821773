#ifndef STRIDA_EXAMPLES_LLM_PERPLEXITY_H_
#define STRIDA_EXAMPLES_LLM_PERPLEXITY_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/examples/llm/decoder.h"

namespace strida::llm {

// Cuts `tokens` into windows of `window`, at least 2, and drops what is left.
// The first half of each is a prompt, and the rest are scored one at a time.
absl::StatusOr<double> Perplexity(Decoder& decoder,
                                  absl::Span<const int32_t> tokens,
                                  int64_t window);

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_PERPLEXITY_H_
