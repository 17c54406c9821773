#include "strida/tools/gpu_kit/language_model.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "strida/examples/llm/decoder.h"
#include "strida/examples/llm/llama.h"
#include "strida/examples/llm/model.h"
#include "strida/examples/llm/model_file.h"
#include "strida/examples/llm/timing.h"
#include "strida/examples/llm/weights.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/quantized/quantized_ops.h"
#include "strida/tools/gpu_kit/workload.h"

namespace strida::gpu_kit {
namespace {

using llm::Config;
using llm::Decoder;
using llm::Model;
using llm::StoredWeight;
using Loader = std::function<absl::StatusOr<Model>(const Device&)>;

constexpr llm::Precision kPrecision = llm::Precision::kRounded;

// A last bit can change an activation's rounding to 8 bits, and the layers
// after it magnify that: to 0.02 with random weights, and 0.04 with trained
// ones.
constexpr double kF16Tolerance = 0.02;
constexpr double kQuantizedTolerance = 0.1;
constexpr double kFileTolerance = 0.2;

Config ConfigOf(Size size) {
  return {.vocabulary = BySize(size, 512, 49152, 128256),
          .width = BySize(size, 128, 576, 2048),
          .mlp_width = BySize(size, 256, 1536, 8192),
          .layers = BySize(size, 2, 30, 16),
          .heads = BySize(size, 2, 9, 32),
          .key_heads = BySize(size, 1, 3, 8),
          .head_width = 64,
          .context = PromptTokens(size) + GeneratedTokens(size),
          .norm_epsilon = 1e-5,
          .rope_base = 1e5,
          .rotates_neighbours = true,
          .tied_embeddings = true};
}

constexpr llm::WeightNames kNames = {.embedding = "embedding",
                                     .norm = "norm",
                                     .unembedding = "embedding",
                                     .layer = "",
                                     .attention_norm = "norm",
                                     .query = "query",
                                     .key = "key",
                                     .value = "value",
                                     .attention_output = "output",
                                     .mlp_norm = "norm",
                                     .gate = "gate",
                                     .up = "up",
                                     .down = "down"};

// By their names in kNames. Every layer gets its own copy of the same ones.
using Weights = std::map<std::string_view, StoredWeight>;

absl::StatusOr<Weights> MakeWeights(const Config& config, bool is_quantized,
                                    const Device& device) {
  const int64_t width = config.width;
  const int64_t queries = config.heads * config.head_width;
  const int64_t keys = config.key_heads * config.head_width;
  const std::pair<std::string_view, Shape> matrices[] = {
      {kNames.embedding, {config.vocabulary, width}},
      {kNames.query, {queries, width}},
      {kNames.key, {keys, width}},
      {kNames.value, {keys, width}},
      {kNames.attention_output, {width, queries}},
      {kNames.gate, {config.mlp_width, width}},
      {kNames.up, {config.mlp_width, width}},
      {kNames.down, {width, config.mlp_width}}};
  Weights weights;
  STRIDA_ASSIGN_OR_RETURN(weights[kNames.norm],
                          Eval(Ones(width, DType::kF32, device)));
  for (const auto& [name, shape] : matrices) {
    const Expr values =
        RandomWeights(shape, 1 / std::sqrt(shape[1]), device, weights.size());
    if (is_quantized) {
      STRIDA_ASSIGN_OR_RETURN(
          weights[name],
          Quantize(values, {.bits = 4, .scale_dtype = DType::kF16}));
    } else {
      STRIDA_ASSIGN_OR_RETURN(weights[name], Eval(AsType(values, DType::kF16)));
    }
  }
  return weights;
}

absl::StatusOr<Model> Load(const Config& config, const Weights& weights,
                           const Device& device) {
  const auto copy = [&](const auto& weight) -> absl::StatusOr<StoredWeight> {
    return weight.To(device);
  };
  const auto load =
      [&](const std::string& name) -> absl::StatusOr<StoredWeight> {
    for (const std::string_view part : absl::StrSplit(name, '.')) {
      const auto found = weights.find(part);
      if (found != weights.end()) return std::visit(copy, found->second);
    }
    return absl::NotFoundError(absl::StrCat("no weight ", name));
  };
  return llm::LoadWeights(config, kNames, "the random model", device, load);
}

// The logits after a prompt of `count` tokens, and after one more, on `host`.
absl::StatusOr<std::vector<Tensor<>>> Logits(const Model& model, int64_t count,
                                             const Device& host) {
  STRIDA_ASSIGN_OR_RETURN(Decoder decoder,
                          Decoder::Create(model, count + 1, count, kPrecision));
  std::vector<int32_t> prompt(count);
  for (int64_t i = 0; i < count; ++i) {
    prompt[i] = static_cast<int32_t>(i * 613 % model.config.vocabulary);
  }
  std::vector<Tensor<>> all;
  for (const std::vector<int32_t>& tokens : {prompt, {prompt.back() / 2}}) {
    STRIDA_ASSIGN_OR_RETURN(const auto logits, decoder.Feed(tokens));
    STRIDA_ASSIGN_OR_RETURN(all.emplace_back(), AsArray(logits, -1, host));
  }
  return all;
}

// Fills in the rows' times: the best of two sequences after a first.
absl::Status TimeSequences(const Model& model, Size size,
                           std::vector<Row>& rows) {
  const int64_t prompt = PromptTokens(size), generated = GeneratedTokens(size);
  const absl::Time start = absl::Now();
  STRIDA_ASSIGN_OR_RETURN(
      Decoder decoder,
      Decoder::Create(model, prompt + generated, prompt, kPrecision));
  const double planning = absl::ToDoubleSeconds(absl::Now() - start);
  llm::Rates first, best;
  for (llm::Rates* rates : {&first, &best, &best}) {
    decoder.Reset();
    STRIDA_RETURN_IF_ERROR(
        llm::TimeSequence([&](auto tokens) { return decoder.Next(tokens); },
                          model.config.vocabulary, prompt, generated, *rates));
  }
  rows[0].seconds = {planning + rows[0].work / first.prompt,
                     rows[0].work / best.prompt};
  rows[1].seconds = {rows[1].work / first.generate,
                     rows[1].work / best.generate};
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Row>> Measure(std::string_view name,
                                         double tolerance, const Loader& load,
                                         Size size, const Device& device,
                                         const Device& reference) {
  std::vector<Row> rows;
  for (const auto& [part, count] :
       {std::pair("_prompt", PromptTokens(size)),
        std::pair("_generate", GeneratedTokens(size))}) {
    rows.push_back({.name = absl::StrCat(name, part),
                    .size = absl::StrCat(count, " tokens"),
                    .tolerance = tolerance,
                    .work = static_cast<double>(count),
                    .unit = Unit::kTokens,
                    .peers = {{kTorch, 2}, {kLlamaCpp, 1}}});
  }
  const int64_t checked = std::min<int64_t>(PromptTokens(size), 64);
  STRIDA_ASSIGN_OR_RETURN(Model model, load(device));
  STRIDA_RETURN_IF_ERROR(device.Wait());
  STRIDA_RETURN_IF_ERROR(TimeSequences(model, size, rows));
  STRIDA_ASSIGN_OR_RETURN(const auto got, Logits(model, checked, reference));
  model = {};
  STRIDA_ASSIGN_OR_RETURN(model, load(reference));
  STRIDA_ASSIGN_OR_RETURN(const auto wanted, Logits(model, checked, reference));
  for (const int i : {0, 1}) {
    STRIDA_ASSIGN_OR_RETURN(rows[i].error, RelativeError(got[i], wanted[i]));
  }
  return rows;
}

// PyTorch alone has no quantized product, so it runs in f16 beside any weights.
std::string RequestFor(const Config& config, Size size) {
  return TorchRequest(
      "llm", DType::kF16, size,
      {{config.vocabulary, config.width, config.mlp_width, config.layers,
        config.heads, config.key_heads, config.head_width},
       {PromptTokens(size), GeneratedTokens(size)}});
}

}  // namespace

Workload RandomLlm(bool is_quantized, Size size) {
  const std::string name = is_quantized ? "llm_q4" : "llm_f16";
  const Config config = ConfigOf(size);
  return {name, RequestFor(config, size),
          [=](const Device& device,
              const Device& reference) -> absl::StatusOr<std::vector<Row>> {
            STRIDA_ASSIGN_OR_RETURN(
                const Weights weights,
                MakeWeights(config, is_quantized, reference));
            return Measure(
                name, is_quantized ? kQuantizedTolerance : kF16Tolerance,
                [&](const Device& to) { return Load(config, weights, to); },
                size, device, reference);
          }};
}

absl::StatusOr<Workload> LlmFromFile(const std::string& path, Size size) {
  STRIDA_ASSIGN_OR_RETURN(const llm::ModelFile file, llm::OpenModel(path));
  return Workload{kLlmFile, RequestFor(file.config, size),
                  [=](const Device& device, const Device& reference) {
                    return Measure(kLlmFile, kFileTolerance, file.load, size,
                                   device, reference);
                  }};
}

}  // namespace strida::gpu_kit
