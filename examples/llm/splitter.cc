#include "strida/examples/llm/splitter.h"

#include <cstddef>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::llm {
namespace {

// As tokenizer.json spells them, for Oniguruma.
constexpr std::string_view kGpt2Words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+)"
    R"(|\s+(?!\S)|\s+)";
constexpr std::string_view kLlama3Words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3})"
    R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

// One of the above for RE2, whose \s is ASCII alone and which cannot look
// ahead. The group is the last of several spaces, which Split leaves to any
// text that follows.
std::string ForRe2(std::string_view words) {
  const std::string grouped =
      absl::StrReplaceAll(words, {{R"(\s+(?!\S)|\s+)", R"(\s+(\s)|\s)"}});
  return absl::StrReplaceAll(grouped, {{R"([^\s)", R"([^\t-\r\x85\p{Z})"},
                                       {R"(\s)", R"([\t-\r\x85\p{Z}])"}});
}

}  // namespace

Splitter::Splitter(std::string_view pattern, bool longest_match) {
  RE2::Options options(RE2::Quiet);
  options.set_longest_match(longest_match);
  pattern_ = std::make_unique<RE2>(pattern, options);
}

absl::StatusOr<std::vector<Splitter>> Splitter::ForWords(const Json& json) {
  std::vector<Json> steps = json["pretokenizers"].Items();
  if (steps.empty()) steps.push_back(json);
  const Json bytes = steps.back();
  steps.pop_back();
  STRIDA_RETURN_IF_ERROR(bytes["type"].Require({R"("ByteLevel")"}));
  STRIDA_RETURN_IF_ERROR(bytes["add_prefix_space"].Require({"false"}));

  std::vector<Splitter> splitters;
  for (const Json& step : steps) {
    STRIDA_RETURN_IF_ERROR(step["type"].Require({R"("Digits")", R"("Split")"}));
    if (step["type"].Is(R"("Digits")")) {
      STRIDA_ASSIGN_OR_RETURN(bool each, step["individual_digits"].Get<bool>());
      splitters.push_back(Splitter(each ? R"(\p{N})" : R"(\p{N}+)"));
      continue;
    }
    STRIDA_RETURN_IF_ERROR(step["behavior"].Require({R"("Isolated")"}));
    const Json regex = step["pattern"]["Regex"];
    STRIDA_ASSIGN_OR_RETURN(auto words, regex.Get<std::string_view>());
    if (words != kGpt2Words && words != kLlama3Words) {
      return regex.Error("only GPT-2's and Llama 3's patterns are supported");
    }
    splitters.push_back(Splitter(ForRe2(words)));
  }
  STRIDA_ASSIGN_OR_RETURN(bool use_regex, bytes["use_regex"].Get<bool>(true));
  if (use_regex) splitters.push_back(Splitter(ForRe2(kGpt2Words)));
  return splitters;
}

std::vector<Splitter> Splitter::ForWordsNamed(std::string_view name) {
  std::vector<Splitter> splitters;
  if (name == "smollm") splitters.push_back(Splitter(R"(\p{N})"));
  if (name == "smollm" || name == "gpt-2") {
    splitters.push_back(Splitter(ForRe2(kGpt2Words)));
  }
  if (name == "llama-bpe") splitters.push_back(Splitter(ForRe2(kLlama3Words)));
  return splitters;
}

absl::StatusOr<Splitter> Splitter::ForLiterals(
    absl::Span<const std::string> literals) {
  const auto quote = [](std::string* out, const std::string& literal) {
    *out += RE2::QuoteMeta(literal);
  };
  Splitter splitter(absl::StrJoin(literals, "|", quote),
                    /*longest_match=*/true);
  if (splitter.pattern_->ok()) return splitter;
  return absl::InvalidArgumentError(absl::StrCat(
      "cannot search for the added tokens: ", splitter.pattern_->error()));
}

std::vector<Splitter::Piece> Splitter::Split(std::string_view text) const {
  std::vector<Piece> pieces;
  std::string_view groups[2];
  auto& [match, last_space] = groups;
  while (pattern_->Match(text, 0, text.size(), RE2::UNANCHORED, groups, 2) &&
         !match.empty()) {
    const size_t start = match.data() - text.data();
    if (start + match.size() < text.size()) {
      match.remove_suffix(last_space.size());
    }
    if (start > 0) pieces.push_back({text.substr(0, start), false});
    pieces.push_back({match, true});
    text.remove_prefix(start + match.size());
  }
  if (!text.empty()) pieces.push_back({text, false});
  return pieces;
}

}  // namespace strida::llm
