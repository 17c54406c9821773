#include "strida/examples/llm/bpe.h"

#include <cstddef>
#include <functional>
#include <optional>
#include <queue>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::llm {
namespace {

// A vocabulary spells each byte as a visible character: the Latin-1 character
// of that number if it is visible, and otherwise the next from U+0100 on.
class Alphabet {
 public:
  Alphabet() {
    int spare = 0x100;
    for (int byte = 0; byte < 0x100; ++byte) {
      const bool visible =
          (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
      bytes_[visible ? byte : spare++] = static_cast<char>(byte);
    }
  }

  // Nothing if `spelling` has any other character.
  std::optional<std::string> Bytes(std::string_view spelling) const {
    std::string bytes;
    for (size_t i = 0; i < spelling.size(); ++i) {
      int character = static_cast<uint8_t>(spelling[i]);
      if (character >= 0x80 && i + 1 < spelling.size()) {
        character = (character & 0x3F) << 6 | (spelling[++i] & 0x3F);
      }
      const auto found = bytes_.find(character);
      if (found == bytes_.end()) return std::nullopt;
      bytes += found->second;
    }
    return bytes;
  }

 private:
  absl::flat_hash_map<int, char> bytes_;
};

std::optional<std::string> Unspelled(std::string_view spelling) {
  static const absl::NoDestructor<Alphabet> kAlphabet;
  return kAlphabet->Bytes(spelling);
}

}  // namespace

absl::StatusOr<Bpe> Bpe::Read(const Json& json) {
  STRIDA_RETURN_IF_ERROR(json["type"].Require({R"("BPE")", "null"}));
  STRIDA_RETURN_IF_ERROR(json["byte_fallback"].Require({"false", "null"}));
  STRIDA_RETURN_IF_ERROR(json["dropout"].Require({"null", "0.0"}));
  for (const auto* key : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    STRIDA_RETURN_IF_ERROR(json[key].Require({"null", R"("")"}));
  }
  STRIDA_ASSIGN_OR_RETURN(const bool prefers_whole_words,
                          json["ignore_merges"].Get<bool>(false));
  Bpe bpe(prefers_whole_words);

  STRIDA_ASSIGN_OR_RETURN(const auto vocabulary, json["vocab"].Fields());
  for (const auto& [spelling, id] : vocabulary) {
    STRIDA_ASSIGN_OR_RETURN(const int32_t token, id.Get<int32_t>());
    if (token < 0) return id.Error("must not be negative");
    bpe.AddToken(spelling, token);
  }
  for (int byte = 0; byte < 0x100; ++byte) {
    if (bpe.Find(std::string(1, static_cast<char>(byte))) == kNone) {
      STRIDA_RETURN_IF_ERROR(json["unk_token"].Require({"null"}));
    }
  }

  if (json["merges"].is_null()) return json["merges"].Error("must be a list");
  for (const Json& merge : json["merges"].Items()) {
    // It is written as ["a", "b"], or in older files as "a b".
    std::vector<std::string_view> parts;
    for (const Json& part : merge.Items()) {
      STRIDA_ASSIGN_OR_RETURN(parts.emplace_back(),
                              part.Get<std::string_view>());
    }
    if (!bpe.AddMerge(absl::StrJoin(parts, " "))) {
      return merge.Error(
          "must be two tokens of the vocabulary that make a third");
    }
  }
  return bpe;
}

void Bpe::AddToken(std::string_view spelling, int32_t token) {
  const std::optional<std::string> bytes = Unspelled(spelling);
  if (bytes) tokens_[*bytes] = token;
  const std::string_view text = bytes ? *bytes : spelling;
  places_[token] = {static_cast<uint32_t>(bytes_.size()),
                    static_cast<uint32_t>(text.size())};
  bytes_ += text;
}

bool Bpe::AddMerge(std::string_view spellings) {
  const std::vector<std::string_view> parts = absl::StrSplit(spellings, ' ');
  if (parts.size() != 2) return false;
  const std::string first = Unspelled(parts[0]).value_or("");
  const std::string second = Unspelled(parts[1]).value_or("");
  const int32_t left = Find(first);
  const int32_t right = Find(second);
  const int32_t both = Find(absl::StrCat(first, second));
  if (left == kNone || right == kNone || both == kNone) return false;
  merges_[{left, right}] = {next_rank_++, both};
  return true;
}

void Bpe::Finish() {
  if (prefers_whole_words_) return;
  absl::erase_if(tokens_,
                 [](const auto& item) { return item.first.size() > 1; });
  tokens_.rehash(0);
}

int32_t Bpe::Find(std::string_view bytes) const {
  const auto found = tokens_.find(bytes);
  return found == tokens_.end() ? kNone : found->second;
}

std::string_view Bpe::Bytes(int32_t token) const {
  const auto found = places_.find(token);
  if (found == places_.end()) return {};
  return {bytes_.data() + found->second.start, found->second.size};
}

void Bpe::Encode(std::string_view word, std::vector<int32_t>& tokens) const {
  if (prefers_whole_words_ && Find(word) != kNone) {
    tokens.push_back(Find(word));
    return;
  }
  // A linked list between two ends, and a queue of the merges that it offers,
  // so that a long word takes time n log n.
  struct Symbol {
    int32_t token;
    size_t previous;
    size_t next;
  };
  std::vector<Symbol> symbols = {{kNone, 0, 1}};
  const auto append = [&](int32_t token) {
    symbols.push_back({token, symbols.size() - 1, symbols.size() + 1});
  };
  for (const char& byte : word) {
    if (const int32_t token = Find({&byte, 1}); token != kNone) append(token);
  }
  append(kNone);

  const auto merge_at = [&](size_t i) {
    return merges_.find({symbols[i].token, symbols[symbols[i].next].token});
  };
  using Offer = std::pair<int32_t, size_t>;  // A rank, and the left symbol.
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
  const auto offer = [&](size_t i) {
    const auto merge = merge_at(i);
    if (merge != merges_.end()) offers.emplace(merge->second.rank, i);
  };
  for (size_t i = 1; i + 1 < symbols.size(); ++i) offer(i);

  while (!offers.empty()) {
    const auto [rank, i] = offers.top();
    offers.pop();
    const auto merge = merge_at(i);
    // Either symbol may have merged with another since the offer.
    if (merge == merges_.end() || merge->second.rank != rank) continue;
    Symbol& right = symbols[symbols[i].next];
    right.token = kNone;
    symbols[i].token = merge->second.token;
    symbols[i].next = right.next;
    symbols[right.next].previous = i;
    offer(symbols[i].previous);
    offer(i);
  }
  for (const Symbol& symbol : symbols) {
    if (symbol.token != kNone) tokens.push_back(symbol.token);
  }
}

}  // namespace strida::llm
