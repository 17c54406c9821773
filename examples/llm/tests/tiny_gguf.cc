#include "strida/examples/llm/tests/tiny_gguf.h"

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/examples/llm/tests/files.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/quantized/quantized_ops.h"

namespace strida::llm {
namespace {

using Strings = std::vector<std::string>;
using Value = MetadataValue;

Strings Spellings() {
  Strings spellings;
  for (int byte = 0; byte < 256; ++byte) {
    const int character = SpellingOfByte(byte);
    spellings.push_back(
        character < 0x80
            ? std::string{static_cast<char>(character)}
            : std::string{static_cast<char>(0xC0 | character >> 6),
                          static_cast<char>(0x80 | (character & 0x3F))});
  }
  spellings.insert(spellings.end(),
                   {"Ġt", "he", "Ġthe", "aa", "12", "ĠĠ", "abc"});
  while (spellings.size() < 296) {
    spellings.push_back(absl::StrCat("[PAD", spellings.size(), "]"));
  }
  spellings.insert(spellings.end(),
                   {"<|im_start|>", "<|im_end|>", "<s>", "</s>"});
  return spellings;
}

TypedMetadata TinyMetadata() {
  std::vector<int32_t> types(296, 1);
  types.resize(300, 3);
  return {{
      {"general.architecture", Value::Of("llama")},
      {"llama.embedding_length", Value::Of(32U)},
      {"llama.feed_forward_length", Value::Of(64U)},
      {"llama.block_count", Value::Of(2U)},
      {"llama.context_length", Value::Of(600U)},
      {"llama.attention.head_count", Value::Of(4U)},
      {"llama.attention.head_count_kv", Value::Of(2U)},
      {"llama.attention.layer_norm_rms_epsilon", Value::Of(1e-2F)},
      {"llama.rope.freq_base", Value::Of(500.0F)},
      {"tokenizer.ggml.model", Value::Of("gpt2")},
      {"tokenizer.ggml.pre", Value::Of("gpt-2")},
      {"tokenizer.ggml.tokens", Value::Of(Spellings())},
      {"tokenizer.ggml.token_type", Value::Of(types)},
      {"tokenizer.ggml.merges",
       Value::Of(Strings{"Ġ t", "h e", "Ġt he", "a a", "1 2", "Ġ Ġ"})},
      {"tokenizer.ggml.bos_token_id", Value::Of(298U)},
      {"tokenizer.ggml.eos_token_id", Value::Of(299U)},
  }};
}

std::string GgufName(const std::string& name) {
  return absl::StrReplaceAll(name, {{"model.embed_tokens", "token_embd"},
                                    {"model.norm", "output_norm"},
                                    {"lm_head", "output"},
                                    {"model.layers", "blk"},
                                    {"input_layernorm", "attn_norm"},
                                    {"post_attention_layernorm", "ffn_norm"},
                                    {"self_attn.o", "attn_output"},
                                    {"self_attn.", "attn_"},
                                    {"mlp.", "ffn_"},
                                    {"_proj", ""}});
}

}  // namespace

std::string WriteGguf(const TinyModel& tiny, const TinyGguf& options) {
  FileContents contents = {.typed_metadata = TinyMetadata()};
  for (const auto& [key, value] : options.changes) {
    contents.typed_metadata.Set(key, value);
  }
  std::vector<Expr> tensors;
  const auto quantized = [&](size_t i) {
    return Quantize(tensors[i], {.scale_dtype = DType::kF16}).value();
  };
  const auto add = [&](const std::string& name, const Expr& values) {
    const bool is_matrix = values.rank() == 2;
    const Tensor<> stored =
        Eval(AsType(values, is_matrix ? options.dtype : DType::kF32)).value();
    tensors.emplace_back(stored);
    contents.entries.push_back(
        is_matrix && options.quantized
            ? GgufEntryFor(name, quantized(tensors.size() - 1)).value()
            : EntryFor(name, stored));
  };
  for (const auto& [name, weight] : tiny.weights()) {
    Expr values = AsArray(weight.values, weight.shape, CpuDevice());
    if (name.ends_with("q_proj") || name.ends_with("k_proj")) {
      // From the two halves of each head to neighbours.
      values = Reshape(SwapAxes(Reshape(values, {-1, 2, 4, 32}), 1, 2),
                       weight.shape);
    }
    add(GgufName(name) + ".weight", values);
  }
  if (tiny.weights().contains("lm_head")) {
    add("rope_freqs.weight",
        AsArray(TinyModel::Llama3Divisors(), {-1}, CpuDevice()));
  }
  const std::string path = tiny.folder() + "/model.gguf";
  const TensorSource source = {
      .dense = [&](size_t i) { return Eval(tensors[i]).value().View(); },
      .blocks = [&](size_t i) { return GgufBlocksOf(quantized(i)); }};
  EXPECT_EQ(WriteTensorFile(path, contents, source), absl::OkStatus());
  return path;
}

}  // namespace strida::llm
