#include "strida/examples/llm/gguf_model.h"

#include <cmath>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "strida/examples/llm/gguf_keys.h"
#include "strida/examples/llm/weights.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::llm {
namespace {

constexpr WeightNames kNames = {
    .embedding = "token_embd",
    .norm = "output_norm",
    .unembedding = "output",
    .layer = "blk.",
    .attention_norm = "attn_norm",
    .query = "attn_q",
    .key = "attn_k",
    .value = "attn_v",
    .attention_output = "attn_output",
    .mlp_norm = "ffn_norm",
    .gate = "ffn_gate",
    .up = "ffn_up",
    .down = "ffn_down",
};

// The defaults, here and below, are llama.cpp's.
void ReadSizes(GgufKeys& keys, Config& config) {
  const auto read = [&](std::string_view key,
                        std::optional<int64_t> otherwise = {}) {
    const auto size = keys.Get<int64_t>(key, otherwise);
    keys.Require(size > 0 && size <= INT32_MAX, key,
                 "must be above 0 and below 2^31");
    return keys.status().ok() ? size : 1;
  };
  config.width = read("llama.embedding_length");
  config.mlp_width = read("llama.feed_forward_length");
  config.layers = read("llama.block_count");
  config.context = read("llama.context_length");
  config.heads = read("llama.attention.head_count");
  config.key_heads = read("llama.attention.head_count_kv", config.heads);
  keys.Require(config.heads % config.key_heads == 0,
               "llama.attention.head_count_kv", "must divide head_count");
  config.head_width =
      read("llama.attention.key_length", config.width / config.heads);
  keys.Require(config.head_width % 2 == 0, "llama.attention.key_length",
               "a head's width must be even");
  for (const char* key :
       {"llama.attention.value_length", "llama.rope.dimension_count"}) {
    keys.Require(read(key, config.head_width) == config.head_width, key,
                 absl::StrCat("must be a head's width, ", config.head_width));
  }
}

void ReadSettings(GgufKeys& keys, Config& config) {
  const auto read = [&](std::string_view key,
                        std::optional<double> otherwise = {}) {
    const auto value = keys.Get<double>(key, otherwise);
    keys.Require(value > 0 && std::isfinite(value), key, "must be above 0");
    return value;
  };
  config.norm_epsilon = read("llama.attention.layer_norm_rms_epsilon");
  config.rope_base = read("llama.rope.freq_base", 10000);
  constexpr std::string_view kScaling = "llama.rope.scaling.type";
  constexpr std::string_view kOnlyDivisors =
      "only the tensor rope_freqs may scale the rotations";
  const auto scaling = keys.Get<std::string>(kScaling, "linear");
  keys.Require(scaling == "none" || scaling == "linear", kScaling,
               kOnlyDivisors);
  for (const char* key :
       {"llama.rope.scaling.factor", "llama.rope.scale_linear",
        "llama.rope.scaling.attn_factor"}) {
    const auto factor = keys.Get<double>(key, 1);
    keys.Require(scaling == "none" || factor == 0 || factor == 1, key,
                 kOnlyDivisors);
  }
  keys.Require(keys.Get<int64_t>("llama.expert_count", 0) == 0,
               "llama.expert_count", "experts are not supported");
  for (const char* kind : {"eos", "eot", "eom"}) {
    const auto token = keys.Get<int64_t>(
        absl::StrCat("tokenizer.ggml.", kind, "_token_id"), -1);
    if (token >= 0 && token < config.vocabulary) {
      config.end_tokens.push_back(static_cast<int32_t>(token));
    }
  }
}

}  // namespace

absl::StatusOr<Config> ReadGgufConfig(const TensorFile& file) {
  GgufKeys keys(file);
  keys.Require(keys.Get<std::string>("general.architecture") == "llama",
               "general.architecture",
               R"(the only supported architecture is "llama")");
  Config config = {};
  config.rotates_neighbours = true;
  config.tied_embeddings = file.Find("output.weight") == nullptr;
  const Entry* table = file.Find("token_embd.weight");
  if (table != nullptr && table->shape.rank() == 2) {
    config.vocabulary = table->shape[0];
  }
  if (config.vocabulary < 1 || config.vocabulary > INT32_MAX) {
    keys.Fail("token_embd.weight must be a matrix with a row for each token");
  }
  ReadSizes(keys, config);
  ReadSettings(keys, config);
  STRIDA_RETURN_IF_ERROR(keys.status());
  return config;
}

absl::StatusOr<Model> LoadGgufModel(const TensorFile& file,
                                    const Config& config,
                                    const Device& device) {
  WeightNames names = kNames;
  if (file.Find("rope_freqs.weight")) names.frequency_divisors = "rope_freqs";
  std::set<std::string> used;
  const auto load =
      [&](const std::string& name) -> absl::StatusOr<StoredWeight> {
    used.insert(name);
    const Entry* entry = file.Find(name);
    if (entry != nullptr && entry->kind == EntryKind::kQuantized) {
      return LoadQuantized(file, name, device);
    }
    return file.Load(name, device);
  };
  STRIDA_ASSIGN_OR_RETURN(
      Model model, LoadWeights(config, names, file.path(), device, load));
  for (const Entry& entry : file.entries()) {
    if (used.contains(entry.name)) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        file.path(), ": the tensor ", entry.name, " is not supported"));
  }
  return model;
}

}  // namespace strida::llm
