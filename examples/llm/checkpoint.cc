#include "strida/examples/llm/checkpoint.h"

#include <cstdint>
#include <filesystem>
#include <system_error>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/ops.h"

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

// Loads weights, and keeps the first error.
struct Loader {
  Expr Plain(const std::string& name, const Shape& shape) {
    return Checked(Eval(Widened(name, shape)));
  }
  // PyTorch stores a linear layer as [outputs, inputs].
  Expr Linear(const std::string& name, int64_t inputs, int64_t outputs) {
    return Checked(Prepack(Transpose(Widened(name, {outputs, inputs}))));
  }

  Expr Widened(const std::string& name, const Shape& shape) const {
    STRIDA_RETURN_IF_ERROR(status);
    STRIDA_ASSIGN_OR_RETURN(Tensor<> weight,
                            file.Load(name + ".weight", device));
    if (weight.shape() != shape || !IsFloat(weight.dtype()) ||
        IsStorageOnly(weight.dtype())) {
      return absl::InvalidArgumentError(absl::StrCat(
          file.path(), ": ", name, ".weight is ", weight.dtype(),
          weight.shape(), ", but config.json calls for floats ", shape));
    }
    return AsType(weight, DType::kF32);
  }
  Expr Checked(Expr weight) {
    status.Update(weight.status());
    return weight;
  }

  TensorFile file;
  Device device;
  absl::Status status;
};

Layer LoadLayer(Loader& load, const Config& config, int64_t number) {
  const std::string layer = absl::StrCat("model.layers.", number, ".");
  const int64_t width = config.width;
  const int64_t queries = config.heads * config.head_width;
  const int64_t keys = config.key_heads * config.head_width;
  return {
      .attention_norm = load.Plain(layer + "input_layernorm", {width}),
      .query = load.Linear(layer + "self_attn.q_proj", width, queries),
      .key = load.Linear(layer + "self_attn.k_proj", width, keys),
      .value = load.Linear(layer + "self_attn.v_proj", width, keys),
      .attention_output =
          load.Linear(layer + "self_attn.o_proj", queries, width),
      .mlp_norm = load.Plain(layer + "post_attention_layernorm", {width}),
      .gate = load.Linear(layer + "mlp.gate_proj", width, config.mlp_width),
      .up = load.Linear(layer + "mlp.up_proj", width, config.mlp_width),
      .down = load.Linear(layer + "mlp.down_proj", config.mlp_width, width),
  };
}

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
  Loader load = {.file = file, .device = device};
  const Shape table = {config.vocabulary, config.width};
  Model model = {.config = config};
  model.embedding = load.Plain("model.embed_tokens", table);
  model.unembedding =
      config.tied_embeddings ? model.embedding : load.Plain("lm_head", table);
  for (int64_t i = 0; i < config.layers && load.status.ok(); ++i) {
    model.layers.push_back(LoadLayer(load, config, i));
  }
  model.norm = load.Plain("model.norm", {config.width});
  STRIDA_RETURN_IF_ERROR(load.status);
  device.ReleaseIdleMemory();  // What held the weights as they came.
  return model;
}

}  // namespace strida::llm
