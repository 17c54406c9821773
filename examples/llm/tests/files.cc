#include "strida/examples/llm/tests/files.h"

#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "gtest/gtest.h"

namespace strida::llm {

std::string JsonObject(JsonFields fields, const JsonFields& changes) {
  for (const auto& [key, json] : changes) fields[key] = json;
  std::string object;
  for (const auto& [key, json] : fields) {
    if (json.empty()) continue;
    absl::StrAppend(&object, object.empty() ? "" : ",\n", "\"", key,
                    "\": ", json);
  }
  return "{" + object + "}";
}

int SpellingOfByte(int byte) {
  return byte <= 32                   ? 256 + byte
         : byte >= 127 && byte <= 160 ? 162 + byte
         : byte == 173                ? 323
                                      : byte;
}

std::string TokenizerJson(const JsonFields& changes,
                          const JsonFields& model_changes) {
  JsonFields vocabulary = {{"Ġt", "256"}, {"he", "257"}, {"Ġthe", "258"},
                           {"aa", "259"}, {"12", "260"}, {"ĠĠ", "261"},
                           {"abc", "262"}};
  for (int byte = 0; byte < 256; ++byte) {
    vocabulary[absl::StrFormat("\\u%04x", SpellingOfByte(byte))] =
        absl::StrCat(byte);
  }
  const JsonFields model = {
      {"type", R"("BPE")"},
      {"vocab", JsonObject(vocabulary)},
      {"merges", R"(["Ġ t", "h e", ["Ġt", "he"], "a a", "1 2", "Ġ Ġ"])"}};
  return JsonObject(
      {{"added_tokens", R"([{"id": 298, "content": "<s>"},
                            {"id": 299, "content": "</s>"}])"},
       {"pre_tokenizer", R"({"type": "ByteLevel", "add_prefix_space": false})"},
       {"decoder", R"({"type": "ByteLevel"})"},
       {"model", JsonObject(model, model_changes)}},
      changes);
}

std::string ConfigJson(const JsonFields& changes) {
  return JsonObject({{"architectures", R"(["LlamaForCausalLM"])"},
                     {"model_type", R"("llama")"},
                     {"vocab_size", "300"},
                     {"hidden_size", "24"},
                     {"intermediate_size", "40"},
                     {"num_hidden_layers", "2"},
                     {"num_attention_heads", "4"},
                     {"num_key_value_heads", "2"},
                     {"max_position_embeddings", "600"},
                     {"rms_norm_eps", "1e-2"},
                     {"rope_theta", "500"},
                     {"tie_word_embeddings", "true"}},
                    changes);
}

std::string NewFolder() {
  static int count = 0;
  const std::string folder = absl::StrCat(::testing::TempDir(), "m", ++count);
  std::filesystem::remove_all(folder);
  std::filesystem::create_directory(folder);
  return folder;
}

std::string WriteFile(const std::string& path, std::string_view text) {
  std::ofstream(path, std::ios::binary) << text;
  return path;
}

}  // namespace strida::llm
