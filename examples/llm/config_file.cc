#include "strida/examples/llm/config_file.h"

#include <cstdint>
#include <filesystem>
#include <optional>
#include <system_error>

#include "absl/status/status.h"
#include "strida/examples/llm/json.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::llm {
namespace {

template <typename T>
absl::Status ReadPositive(const Json& json, auto& value,
                          std::optional<T> otherwise = {}) {
  STRIDA_ASSIGN_OR_RETURN(value, json.Get<T>(otherwise));
  return value > 0 ? absl::OkStatus() : json.Error("must be above 0");
}

absl::Status CheckArchitecture(const Json& json) {
  if (!json["model_type"].Is(R"("llama")")) {
    return json["model_type"].Error(
        R"(the only supported architecture is "llama")");
  }
  for (const Json& name : json["architectures"].Items()) {
    STRIDA_RETURN_IF_ERROR(name.Require({R"("LlamaForCausalLM")"}));
  }
  STRIDA_RETURN_IF_ERROR(json["hidden_act"].Require({R"("silu")", "null"}));
  STRIDA_RETURN_IF_ERROR(json["attention_bias"].Require({"false", "null"}));
  STRIDA_RETURN_IF_ERROR(json["mlp_bias"].Require({"false", "null"}));
  return json["quantization_config"].Require({"null"});
}

// The defaults, here and below, are those of transformers' LlamaConfig.
absl::Status ReadSizes(const Json& json, Config& config) {
  const auto read = [&](const char* key, int64_t& size,
                        std::optional<int32_t> otherwise = {}) {
    if (!json[key].is_null() || !otherwise) {
      return ReadPositive<int32_t>(json[key], size);
    }
    size = *otherwise;
    return absl::OkStatus();
  };
  STRIDA_RETURN_IF_ERROR(read("vocab_size", config.vocabulary));
  STRIDA_RETURN_IF_ERROR(read("hidden_size", config.width));
  STRIDA_RETURN_IF_ERROR(read("intermediate_size", config.mlp_width));
  STRIDA_RETURN_IF_ERROR(read("num_hidden_layers", config.layers));
  STRIDA_RETURN_IF_ERROR(read("num_attention_heads", config.heads));
  STRIDA_RETURN_IF_ERROR(
      read("num_key_value_heads", config.key_heads, config.heads));
  STRIDA_RETURN_IF_ERROR(
      read("head_dim", config.head_width, config.width / config.heads));
  if (config.heads % config.key_heads != 0) {
    return json["num_key_value_heads"].Error("must divide num_attention_heads");
  }
  if (config.head_width == 0 || config.head_width % 2 != 0) {
    return json["head_dim"].Error("a head's width must be even and above 0");
  }
  return read("max_position_embeddings", config.context, 2048);
}

// transformers 4 writes rope_theta and rope_scaling, and 5 rope_parameters.
absl::Status ReadRope(const Json& json, Config& config) {
  const auto either = [](const Json& a, const Json& b) {
    return a.is_null() ? b : a;
  };
  const Json rope = either(json["rope_scaling"], json["rope_parameters"]);
  const auto setting = [&](const char* key) {
    return either(rope[key], json[key]);
  };
  if (!rope.is_null()) STRIDA_RETURN_IF_ERROR(rope.Fields().status());
  STRIDA_RETURN_IF_ERROR(
      setting("partial_rotary_factor").Require({"1", "1.0", "null"}));
  STRIDA_RETURN_IF_ERROR(
      ReadPositive<double>(setting("rope_theta"), config.rope_base, 10000));
  const Json type = either(rope["rope_type"], rope["type"]);
  if (type.is_null() && rope["factor"].is_null()) return absl::OkStatus();
  STRIDA_RETURN_IF_ERROR(type.Require({R"("default")", R"("llama3")"}));
  if (type.Is(R"("default")")) return absl::OkStatus();

  RopeScaling& scaling = config.rope_scaling.emplace();
  const auto read = [&](const char* key, double& value) {
    return ReadPositive<double>(rope[key], value);
  };
  STRIDA_RETURN_IF_ERROR(read("factor", scaling.factor));
  STRIDA_RETURN_IF_ERROR(read("low_freq_factor", scaling.slow_turns));
  STRIDA_RETURN_IF_ERROR(read("high_freq_factor", scaling.fast_turns));
  if (scaling.fast_turns <= scaling.slow_turns) {
    return rope["high_freq_factor"].Error("must be above low_freq_factor");
  }
  return read("original_max_position_embeddings", scaling.original_context);
}

}  // namespace

absl::StatusOr<Config> ReadConfig(const std::string& folder) {
  STRIDA_ASSIGN_OR_RETURN(Json json, Json::Read(folder + "/config.json"));
  Config config = {};
  STRIDA_RETURN_IF_ERROR(CheckArchitecture(json));
  STRIDA_RETURN_IF_ERROR(ReadSizes(json, config));
  STRIDA_RETURN_IF_ERROR(ReadRope(json, config));
  STRIDA_RETURN_IF_ERROR(
      ReadPositive<double>(json["rms_norm_eps"], config.norm_epsilon, 1e-6));
  STRIDA_ASSIGN_OR_RETURN(config.tied_embeddings,
                          json["tie_word_embeddings"].Get<bool>(false));

  Json end_tokens = json["eos_token_id"];
  const std::string generation = folder + "/generation_config.json";
  if (std::error_code error; std::filesystem::exists(generation, error)) {
    STRIDA_ASSIGN_OR_RETURN(json, Json::Read(generation));
    if (!json["eos_token_id"].is_null()) end_tokens = json["eos_token_id"];
  }
  for (const Json& token : end_tokens.Items()) {
    STRIDA_ASSIGN_OR_RETURN(config.end_tokens.emplace_back(),
                            token.Get<int32_t>());
  }
  return config;
}

}  // namespace strida::llm
