// Times the decoder's plans against the same forward pass evaluated eagerly, in
// turns, on the CPU, at several capacities of the cache. See README.md.

#include <cstdint>
#include <iostream>
#include <string>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "absl/types/span.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/examples/llm/decoder.h"
#include "strida/examples/llm/llama.h"
#include "strida/examples/llm/model.h"
#include "strida/examples/llm/model_file.h"
#include "strida/examples/llm/sampler.h"
#include "strida/examples/llm/timing.h"
#include "strida/tensor/ops.h"

ABSL_FLAG(std::string, model, "", "The absolute path of a model");
ABSL_FLAG(uint16_t, prompt_size, 32, "The tokens of the prompt");
ABSL_FLAG(uint16_t, tokens, 32, "The tokens to generate");
ABSL_FLAG(uint16_t, rounds, 3, "The best of so many counts");

namespace strida::llm {
namespace {

constexpr Precision kPrecision = Precision::kRounded;

// As Decoder, but it builds the expressions anew for each call.
struct EagerDecoder {
  absl::StatusOr<int32_t> Next(absl::Span<const int32_t> tokens) {
    const Device& device = model.norm.device();
    Step step = Forward(model, cache, AsArray(tokens, {-1}, device),
                        AsArray<int32_t>({size}, {}, device), kPrecision);
    const Expr pick = sampler.Pick(step.logits, /*draw=*/0);
    STRIDA_ASSIGN_OR_RETURN(Tensor<> output, EmptyLike(pick));
    step.updates.push_back({output, pick});
    STRIDA_RETURN_IF_ERROR(Assign(step.updates));
    size += static_cast<int32_t>(tokens.size());
    return Sampler::Read(output);
  }
  void Reset() { size = 0; }

  const Model& model;
  Cache cache;
  int32_t size = 0;
  Sampler sampler;
};

absl::Status Compare(const Model& model, int64_t capacity) {
  const int64_t prompt_size = absl::GetFlag(FLAGS_prompt_size);
  STRIDA_ASSIGN_OR_RETURN(
      Decoder planned,
      Decoder::Create(model, capacity, prompt_size, kPrecision));
  EagerDecoder eager = {.model = model};
  STRIDA_ASSIGN_OR_RETURN(eager.cache, EmptyCache(model, capacity, kPrecision));
  const auto time = [&](auto& decoder, Rates& best) {
    decoder.Reset();
    return TimeSequence([&](auto tokens) { return decoder.Next(tokens); },
                        model.config.vocabulary, prompt_size,
                        absl::GetFlag(FLAGS_tokens), best);
  };
  Rates plan_rates;
  Rates eager_rates;
  for (int round = 0; round < absl::GetFlag(FLAGS_rounds); ++round) {
    STRIDA_RETURN_IF_ERROR(time(planned, plan_rates));
    STRIDA_RETURN_IF_ERROR(time(eager, eager_rates));
  }
  absl::PrintF("| %d | %.1f | %.1f | %.1f | %.1f |\n", capacity,
               plan_rates.prompt, eager_rates.prompt, plan_rates.generate,
               eager_rates.generate);
  return absl::OkStatus();
}

absl::Status Run(const std::string& path) {
  STRIDA_ASSIGN_OR_RETURN(const ModelFile file, OpenModel(path));
  STRIDA_ASSIGN_OR_RETURN(const Model model, file.load(CpuDevice()));
  absl::PrintF(
      "| Capacity | Prompt, plan | Prompt, eager | Generate, plan | "
      "Generate, eager |\n|---|---|---|---|---|\n");
  for (const int64_t capacity : {2048, 8192}) {
    STRIDA_RETURN_IF_ERROR(Compare(model, capacity));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace strida::llm

int main(int argc, char** argv) {
  absl::ParseCommandLine(argc, argv);
  const absl::Status status = strida::llm::Run(absl::GetFlag(FLAGS_model));
  if (!status.ok())
    std::cerr << "eager_benchmark: " << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
