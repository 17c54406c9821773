#include "strida/examples/llm/decoder.h"

#include <functional>
#include <set>
#include <span>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace strida::llm {
namespace {

// Enough rows for products to run at full speed, in little scratch memory.
constexpr int64_t kLongestChunk = 256;

// Divides a prompt evenly, so that few tokens are left to go singly.
int64_t ChunkSize(int64_t prompt_size) {
  if (prompt_size < 1) return 1;
  return prompt_size / ((prompt_size + kLongestChunk - 1) / kLongestChunk);
}

}  // namespace

absl::StatusOr<Decoder> Decoder::Create(const Model& model, int64_t capacity,
                                        int64_t prompt_size,
                                        Precision precision,
                                        const Sampler& sampler) {
  const Device& device = model.norm.device();
  Decoder decoder;
  decoder.capacity_ = capacity;
  decoder.sampler_ = sampler;
  STRIDA_ASSIGN_OR_RETURN(decoder.draw_, Eval(Zeros({}, DType::kF32, device)));
  STRIDA_ASSIGN_OR_RETURN(decoder.pick_, Empty({}, DType::kI32, device));
  STRIDA_ASSIGN_OR_RETURN(decoder.start_, Empty({}, DType::kI32, device));
  STRIDA_ASSIGN_OR_RETURN(decoder.logits_, Empty({1, model.config.vocabulary},
                                                 DType::kF32, device));
  // The plans keep it alive.
  STRIDA_ASSIGN_OR_RETURN(Cache cache, EmptyCache(model, capacity, precision));
  for (const int64_t n :
       std::set<int64_t, std::greater<>>{ChunkSize(prompt_size), 1}) {
    const Expr tokens = Placeholder({n}, DType::kI32, device);
    const Expr start = Placeholder({}, DType::kI32, device);
    const Expr draw = Placeholder({}, DType::kF32, device);
    const Step step = Forward(model, cache, tokens, start, precision);
    STRIDA_ASSIGN_OR_RETURN(
        Plan plan, Compile({tokens, start, draw},
                           {step.logits, sampler.Pick(step.logits, draw)},
                           {.updates = step.updates}));
    STRIDA_ASSIGN_OR_RETURN(Tensor<> input, Empty({n}, DType::kI32, device));
    decoder.passes_.push_back({plan, std::move(input)});
  }
  return decoder;
}

absl::Status Decoder::Append(absl::Span<const int32_t> tokens) {
  if (tokens.empty() || std::ssize(tokens) > capacity_ - size_) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot add ", tokens.size(), " tokens to ", size_,
                     " in a context of ", capacity_));
  }
  for (Pass& pass : passes_) {
    const auto n = static_cast<int32_t>(pass.tokens.num_elements());
    for (; std::ssize(tokens) >= n; tokens.remove_prefix(n), size_ += n) {
      STRIDA_RETURN_IF_ERROR(pass.tokens.Mut().WriteBytes(
          std::as_bytes(std::span(tokens.data(), n))));
      STRIDA_RETURN_IF_ERROR(start_.Mut().Set<int32_t>({}, size_));
      STRIDA_RETURN_IF_ERROR(
          pass.plan.Run({pass.tokens, start_, draw_}, {logits_, pick_}));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<int32_t> Decoder::Next(absl::Span<const int32_t> tokens) {
  if (!sampler_.is_greedy()) {
    STRIDA_RETURN_IF_ERROR(draw_.Mut().Set<float>({}, sampler_.Draw()));
  }
  STRIDA_RETURN_IF_ERROR(Append(tokens));
  return Sampler::Read(pick_);
}

absl::StatusOr<absl::Span<const float>> Decoder::Feed(
    absl::Span<const int32_t> tokens) {
  STRIDA_RETURN_IF_ERROR(Append(tokens));
  host_logits_.resize(logits_.num_elements());
  const auto bytes = std::as_writable_bytes(std::span(host_logits_));
  STRIDA_RETURN_IF_ERROR(logits_.ReadBytes({bytes.data(), bytes.size()}));
  return absl::MakeConstSpan(host_logits_);
}

}  // namespace strida::llm
