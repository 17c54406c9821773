#include "strida/examples/llm/tokenizer.h"

#include <utility>

#include "simdjson.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::llm {

absl::StatusOr<Tokenizer> Tokenizer::Read(const std::string& path) {
  STRIDA_ASSIGN_OR_RETURN(const Json json, Json::Read(path));
  if (!json["decoder"]["type"].Is(R"("ByteLevel")")) {
    return json["decoder"]["type"].Error(
        "only byte-level BPE tokenizers are supported");
  }
  STRIDA_RETURN_IF_ERROR(json["normalizer"].Require({"null"}));
  Tokenizer tokenizer;
  STRIDA_RETURN_IF_ERROR(tokenizer.ReadAddedTokens(json["added_tokens"]));
  STRIDA_ASSIGN_OR_RETURN(std::vector<Splitter> steps,
                          Splitter::ForWords(json["pre_tokenizer"]));
  for (Splitter& step : steps) tokenizer.steps_.push_back(std::move(step));
  STRIDA_ASSIGN_OR_RETURN(tokenizer.bpe_, Bpe::Read(json["model"]));
  STRIDA_RETURN_IF_ERROR(tokenizer.ReadTemplate(json["post_processor"]));
  return tokenizer;
}

absl::Status Tokenizer::ReadAddedTokens(const Json& json) {
  // Those marked "normalized" are looked for in what the others leave.
  std::vector<std::string> rounds[2];
  for (const Json& added : json.Items()) {
    for (const auto* key : {"single_word", "lstrip", "rstrip"}) {
      STRIDA_RETURN_IF_ERROR(added[key].Require({"false", "null"}));
    }
    STRIDA_ASSIGN_OR_RETURN(int32_t token, added["id"].Get<int32_t>());
    STRIDA_ASSIGN_OR_RETURN(auto text,
                            added["content"].Get<std::string_view>());
    STRIDA_ASSIGN_OR_RETURN(bool late, added["normalized"].Get<bool>(false));
    if (text.empty()) continue;
    rounds[late].emplace_back(text);
    added_tokens_[text] = token;
    added_text_[token] = text;
  }
  for (const std::vector<std::string>& round : rounds) {
    if (round.empty()) continue;
    STRIDA_ASSIGN_OR_RETURN(Splitter step, Splitter::ForLiterals(round));
    steps_.push_back(std::move(step));
  }
  added_steps_ = steps_.size();
  return absl::OkStatus();
}

absl::Status Tokenizer::ReadTemplate(const Json& json) {
  for (const Json& step : json["type"].Is(R"("Sequence")")
                              ? json["processors"].Items()
                              : json.Items()) {
    STRIDA_RETURN_IF_ERROR(
        step["type"].Require({R"("ByteLevel")", R"("TemplateProcessing")"}));
    std::vector<int32_t>* end = &prefix_;
    for (const Json& part : step["single"].Items()) {
      if (!part["Sequence"].is_null()) {
        end = &suffix_;
        continue;
      }
      STRIDA_ASSIGN_OR_RETURN(
          auto name, part["SpecialToken"]["id"].Get<std::string_view>());
      const Json ids = step["special_tokens"][name]["ids"];
      if (ids.is_null()) return ids.Error("the template uses it");
      for (const Json& id : ids.Items()) {
        STRIDA_ASSIGN_OR_RETURN(end->emplace_back(), id.Get<int32_t>());
      }
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int32_t>> Tokenizer::Encode(
    std::string_view text) const {
  if (!simdjson::validate_utf8(text)) {
    return absl::InvalidArgumentError("the text is not UTF-8");
  }
  std::vector<int32_t> tokens = prefix_;
  Append(text, 0, tokens);
  tokens.insert(tokens.end(), suffix_.begin(), suffix_.end());
  return tokens;
}

void Tokenizer::Append(std::string_view text, size_t step,
                       std::vector<int32_t>& tokens) const {
  if (step == steps_.size()) return bpe_.Encode(text, tokens);
  for (const Splitter::Piece& piece : steps_[step].Split(text)) {
    if (piece.matched && step < added_steps_) {
      tokens.push_back(added_tokens_.at(piece.text));
    } else {
      Append(piece.text, step + 1, tokens);
    }
  }
}

std::string_view Tokenizer::Bytes(int32_t token) const {
  const auto added = added_text_.find(token);
  return added == added_text_.end() ? bpe_.Bytes(token) : added->second;
}

}  // namespace strida::llm
