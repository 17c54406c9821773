#include "strida/examples/llm/checkpoint.h"

#include <filesystem>
#include <system_error>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "strida/examples/llm/weights.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::llm {
namespace {

absl::StatusOr<TensorFile> OpenWeights(const std::string& folder) {
  const std::string whole = folder + "/model.safetensors";
  const std::string index = whole + ".index.json";
  std::error_code error;
  const bool sharded = !std::filesystem::exists(whole, error) &&
                       std::filesystem::exists(index, error);
  return OpenTensorFile(sharded ? index : whole);
}

constexpr WeightNames kNames = {
    .embedding = "model.embed_tokens",
    .norm = "model.norm",
    .unembedding = "lm_head",
    .layer = "model.layers.",
    .attention_norm = "input_layernorm",
    .query = "self_attn.q_proj",
    .key = "self_attn.k_proj",
    .value = "self_attn.v_proj",
    .attention_output = "self_attn.o_proj",
    .mlp_norm = "post_attention_layernorm",
    .gate = "mlp.gate_proj",
    .up = "mlp.up_proj",
    .down = "mlp.down_proj",
};

}  // namespace

absl::StatusOr<Model> LoadCheckpoint(const std::string& folder,
                                     const Config& config,
                                     const Device& device) {
  STRIDA_ASSIGN_OR_RETURN(TensorFile file, OpenWeights(folder));
  if (file.Find(absl::StrCat("model.layers.", config.layers,
                             ".input_layernorm.weight"))) {
    return absl::InvalidArgumentError(absl::StrCat(
        file.path(), " has more layers than config.json's ", config.layers));
  }
  return LoadWeights(
      config, kNames, file.path(), device,
      [&](const std::string& name) { return file.Load(name, device); });
}

}  // namespace strida::llm
