#ifndef STRIDA_EXAMPLES_LLM_TIMING_H_
#define STRIDA_EXAMPLES_LLM_TIMING_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace strida::llm {

// In tokens a second.
struct Rates {
  double prompt = 0;
  double generate = 0;
};

// As Decoder::Next.
using NextFunction =
    absl::FunctionRef<absl::StatusOr<int32_t>(absl::Span<const int32_t>)>;

// Times a made-up prompt of `prompt_size` tokens, and then `count` more.
// Raises each of `best` that it beats.
absl::Status TimeSequence(NextFunction next, int64_t vocabulary,
                          int64_t prompt_size, int64_t count, Rates& best);

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_TIMING_H_
