#include "strida/examples/llm/tokenizer.h"

#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "simdjson.h"
#include "strida/examples/llm/json.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::llm {
namespace {

struct ChatMarkup {
  std::string_view before, turn_end, after;
};
constexpr ChatMarkup kChatMarkups[] = {
    {"<|im_start|>user\n", "<|im_end|>", "\n<|im_start|>assistant\n"},
    {"<|start_header_id|>user<|end_header_id|>\n\n", "<|eot_id|>",
     "<|start_header_id|>assistant<|end_header_id|>\n\n"},
};

absl::Status ReadAddedTokens(const Json& json, Tokenizer::Parts& parts) {
  for (const Json& item : json.Items()) {
    for (const auto* key : {"single_word", "lstrip", "rstrip"}) {
      STRIDA_RETURN_IF_ERROR(item[key].Require({"false", "null"}));
    }
    Tokenizer::AddedToken& added = parts.added.emplace_back();
    STRIDA_ASSIGN_OR_RETURN(added.token, item["id"].Get<int32_t>());
    STRIDA_ASSIGN_OR_RETURN(added.text,
                            item["content"].Get<std::string_view>());
    STRIDA_ASSIGN_OR_RETURN(added.is_late, item["normalized"].Get<bool>(false));
  }
  return absl::OkStatus();
}

absl::Status ReadTemplate(const Json& json, Tokenizer::Parts& parts) {
  for (const Json& step : json["type"].Is(R"("Sequence")")
                              ? json["processors"].Items()
                              : json.Items()) {
    STRIDA_RETURN_IF_ERROR(
        step["type"].Require({R"("ByteLevel")", R"("TemplateProcessing")"}));
    std::vector<int32_t>* end = &parts.prefix;
    for (const Json& part : step["single"].Items()) {
      if (!part["Sequence"].is_null()) {
        end = &parts.suffix;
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

}  // namespace

absl::StatusOr<Tokenizer> Tokenizer::Read(const std::string& path) {
  STRIDA_ASSIGN_OR_RETURN(const Json json, Json::Read(path));
  if (!json["decoder"]["type"].Is(R"("ByteLevel")")) {
    return json["decoder"]["type"].Error(
        "only byte-level BPE tokenizers are supported");
  }
  STRIDA_RETURN_IF_ERROR(json["normalizer"].Require({"null"}));
  Parts parts;
  STRIDA_RETURN_IF_ERROR(ReadAddedTokens(json["added_tokens"], parts));
  STRIDA_ASSIGN_OR_RETURN(parts.words,
                          Splitter::ForWords(json["pre_tokenizer"]));
  STRIDA_ASSIGN_OR_RETURN(parts.bpe, Bpe::Read(json["model"]));
  STRIDA_RETURN_IF_ERROR(ReadTemplate(json["post_processor"], parts));
  return Create(std::move(parts));
}

absl::StatusOr<Tokenizer> Tokenizer::Create(Parts parts) {
  Tokenizer tokenizer;
  std::vector<std::string> rounds[2];
  for (const auto& [text, token, is_late] : parts.added) {
    if (text.empty()) continue;
    rounds[is_late].push_back(text);
    tokenizer.added_tokens_[text] = token;
    tokenizer.added_text_[token] = text;
  }
  for (const std::vector<std::string>& round : rounds) {
    if (round.empty()) continue;
    STRIDA_ASSIGN_OR_RETURN(Splitter step, Splitter::ForLiterals(round));
    tokenizer.steps_.push_back(std::move(step));
  }
  tokenizer.added_steps_ = tokenizer.steps_.size();
  for (Splitter& step : parts.words)
    tokenizer.steps_.push_back(std::move(step));
  tokenizer.bpe_ = std::move(parts.bpe);
  tokenizer.bpe_.Finish();
  tokenizer.prefix_ = std::move(parts.prefix);
  tokenizer.suffix_ = std::move(parts.suffix);
  return tokenizer;
}

absl::StatusOr<std::string> Tokenizer::AsChat(std::string_view text) const {
  for (const ChatMarkup& markup : kChatMarkups) {
    if (!added_tokens_.contains(markup.turn_end)) continue;
    return absl::StrCat(markup.before, text, markup.turn_end, markup.after);
  }
  return absl::InvalidArgumentError(
      "the vocabulary has the tokens of neither ChatML nor Llama 3's chats");
}

std::vector<int32_t> Tokenizer::TurnEnds() const {
  std::vector<int32_t> tokens;
  for (const ChatMarkup& markup : kChatMarkups) {
    const auto added = added_tokens_.find(markup.turn_end);
    if (added != added_tokens_.end()) tokens.push_back(added->second);
  }
  return tokens;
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
