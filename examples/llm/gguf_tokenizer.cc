#include "strida/examples/llm/gguf_tokenizer.h"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strida/examples/llm/bpe.h"
#include "strida/examples/llm/gguf_keys.h"
#include "strida/examples/llm/splitter.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::llm {
namespace {

using Strings = std::vector<std::string>;

// The values of tokenizer.ggml.token_type that matter here.
constexpr int64_t kNormal = 1;
constexpr int64_t kUnknown = 2;
constexpr int64_t kControl = 3;
constexpr int64_t kUserDefined = 4;

void ReadTokens(GgufKeys& keys, Tokenizer::Parts& parts) {
  const auto spellings = keys.Get<Strings>("tokenizer.ggml.tokens");
  const auto types = keys.Get<std::vector<int64_t>>(
      "tokenizer.ggml.token_type",
      std::vector<int64_t>(spellings.size(), kNormal));
  keys.Require(types.size() == spellings.size(), "tokenizer.ggml.token_type",
               absl::StrCat("there are ", spellings.size(), " tokens"));
  if (!keys.status().ok()) return;
  for (int32_t token = 0; token < std::ssize(spellings); ++token) {
    const int64_t type = types[token];
    if (type == kUnknown || type == kControl || type == kUserDefined) {
      parts.added.push_back({spellings[token], token});
    }
    parts.bpe.AddToken(spellings[token], token);
  }
}

// The token of that `kind`, "bos" or "eos", if every text gets one.
std::vector<int32_t> ReadEnd(GgufKeys& keys, const char* kind, bool otherwise) {
  if (!keys.Get<bool>(absl::StrCat("tokenizer.ggml.add_", kind, "_token"),
                      otherwise)) {
    return {};
  }
  const std::string key = absl::StrCat("tokenizer.ggml.", kind, "_token_id");
  const auto token = keys.Get<int64_t>(key);
  keys.Require(token >= 0 && token <= INT32_MAX, key, "must be a token");
  return {static_cast<int32_t>(token)};
}

}  // namespace

absl::StatusOr<Tokenizer> ReadGgufTokenizer(const TensorFile& file) {
  GgufKeys keys(file);
  keys.Require(keys.Get<std::string>("tokenizer.ggml.model") == "gpt2",
               "tokenizer.ggml.model",
               R"(only byte-level BPE, "gpt2", is supported)");
  const auto words = keys.Get<std::string>("tokenizer.ggml.pre");
  const bool is_llama3 = words == "llama-bpe";
  Tokenizer::Parts parts = {.words = Splitter::ForWordsNamed(words),
                            .bpe = Bpe(/*prefers_whole_words=*/is_llama3),
                            .prefix = ReadEnd(keys, "bos", is_llama3),
                            .suffix = ReadEnd(keys, "eos", false)};
  keys.Require(!parts.words.empty(), "tokenizer.ggml.pre",
               R"(only "gpt-2", "smollm" and "llama-bpe" are supported)");
  ReadTokens(keys, parts);
  for (const std::string& merge : keys.Get<Strings>("tokenizer.ggml.merges")) {
    if (parts.bpe.AddMerge(merge)) continue;
    keys.Fail(absl::StrCat("tokenizer.ggml.merges has \"", merge.substr(0, 80),
                           "\", which is not two tokens that make a third"));
    break;
  }
  STRIDA_RETURN_IF_ERROR(keys.status());
  return Tokenizer::Create(std::move(parts));
}

}  // namespace strida::llm
