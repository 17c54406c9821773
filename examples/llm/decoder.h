#ifndef STRIDA_EXAMPLES_LLM_DECODER_H_
#define STRIDA_EXAMPLES_LLM_DECODER_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/examples/llm/llama.h"
#include "strida/examples/llm/model.h"
#include "strida/examples/llm/sampler.h"
#include "strida/tensor/ops.h"

namespace strida::llm {

// Runs a model over one growing sequence. It plans only when it is created: for
// a single token, and for a chunk of the prompt. Both plans write the cache in
// place, and read only as much of it as is filled.
class Decoder {
 public:
  // For up to `capacity` tokens, and fastest for a prompt of `prompt_size`.
  static absl::StatusOr<Decoder> Create(const Model& model, int64_t capacity,
                                        int64_t prompt_size,
                                        Precision precision,
                                        const Sampler& sampler = {});

  // Copies would share one cache.
  Decoder(Decoder&&) = default;
  Decoder& operator=(Decoder&&) = default;

  // Appends one or more tokens, and gives the sampler's pick for the next.
  // Nothing else leaves the device.
  absl::StatusOr<int32_t> Next(absl::Span<const int32_t> tokens);
  // The same, but gives the logits, which last until the next call.
  absl::StatusOr<absl::Span<const float>> Feed(
      absl::Span<const int32_t> tokens);
  // Starts a new sequence.
  void Reset() { size_ = 0; }

 private:
  struct Pass {
    Plan plan;
    Tensor<> tokens;
  };

  Decoder() = default;
  absl::Status Append(absl::Span<const int32_t> tokens);

  std::vector<Pass> passes_;  // The longest first.
  Sampler sampler_;
  Tensor<> start_, draw_;  // The inputs, beside the tokens.
  Tensor<> logits_, pick_;
  std::vector<float> host_logits_;
  int64_t capacity_ = 0;
  int32_t size_ = 0;
};

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_DECODER_H_
