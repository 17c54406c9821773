// From text to tokens, and back.

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/examples/llm/json.h"
#include "strida/examples/llm/splitter.h"
#include "strida/examples/llm/tests/files.h"
#include "strida/examples/llm/text_stream.h"
#include "strida/examples/llm/tokenizer.h"

namespace strida::llm {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Tokens = std::vector<int32_t>;

constexpr const char* kGpt2 =
    R"({"type": "ByteLevel", "add_prefix_space": false})";
constexpr const char* kLlama3 =
    R"({"type": "Sequence", "pretokenizers": [
      {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": ")"
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}{1,3})"
    R"(| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"}},
      {"type": "ByteLevel", "add_prefix_space": false, "use_regex": false}]})";

absl::StatusOr<Tokenizer> Read(const JsonFields& changes = {},
                               const JsonFields& model_changes = {}) {
  return Tokenizer::Read(WriteFile(NewFolder() + "/tokenizer.json",
                                   TokenizerJson(changes, model_changes)));
}

// The words, each followed by a bar.
std::string Words(const char* pre_tokenizer, std::string_view text) {
  const auto json = Json::Read(WriteFile(NewFolder() + "/a", pre_tokenizer));
  const auto steps = Splitter::ForWords(json.value());
  std::string words;
  for (const Splitter::Piece& piece : steps.value().front().Split(text)) {
    words += std::string(piece.text) + "|";
  }
  return words;
}

// The expected words are those of Hugging Face's tokenizers.
TEST(Splitter, CutsAsGpt2) {
  EXPECT_EQ(Words(kGpt2, "I'll say it'S 12345 été!?"),
            "I|'ll| say| it|'|S| 12345| été|!?|");
  EXPECT_EQ(Words(kGpt2, "a   b\n\nc\td  "), "a|  | b|\n|\n|c|\t|d|  |");
  EXPECT_EQ(Words(kGpt2, "!\u3000\u3000!\v\u00a0"),
            "!|\u3000|\u3000|!|\v\u00a0|");
}

TEST(Splitter, CutsAsLlama3) {
  EXPECT_EQ(Words(kLlama3, "I'll say it'S 12345 été!?"),
            "I|'ll| say| it|'S| |123|45| été|!?|");
  EXPECT_EQ(Words(kLlama3, "a   b \n\nc\td.\r\n  "),
            "a|  | b| \n\n|c|\td|.\r\n|  |");
}

TEST(Tokenizer, MergesByRankAndThenFromTheLeft) {
  const Tokenizer tokenizer = Read().value();
  EXPECT_EQ(*tokenizer.Encode("the then"), Tokens({'t', 257, 258, 'n'}));
  EXPECT_EQ(*tokenizer.Encode("aaa"), Tokens({259, 'a'}));
  EXPECT_EQ(*tokenizer.Encode("é\x01"), Tokens({0xC3, 0xA9, 1}));
  EXPECT_EQ(*tokenizer.Encode(""), Tokens());
  const Tokenizer other =
      Read({}, {{"vocab", R"({"a":0, "b":1, "c":2, "ab":3, "bc":4})"},
                {"merges", R"(["b c", "a b"])"}})
          .value();
  EXPECT_EQ(*other.Encode("abcab"), Tokens({0, 4, 3}));
  EXPECT_EQ(*other.Encode("axb"), Tokens({3}));
}

TEST(Tokenizer, TakesAWholeWordOnlyIfAsked) {
  EXPECT_EQ(*Read()->Encode("abc"), Tokens({'a', 'b', 'c'}));
  EXPECT_EQ(*Read({}, {{"ignore_merges", "true"}})->Encode("abc"), Tokens{262});
}

TEST(Tokenizer, SplitsDigitsBeforeWords) {
  const std::string steps = std::string(R"({"pretokenizers": [
      {"type": "Digits", "individual_digits": true},)") +
                            kGpt2 + "]}";
  EXPECT_EQ(*Read()->Encode("  12"), Tokens({' ', ' ', 260}));
  EXPECT_EQ(*Read({{"pre_tokenizer", steps}})->Encode("  12"),
            Tokens({261, '1', '2'}));
}

TEST(Tokenizer, FindsTheLongestAddedToken) {
  const Tokenizer tokenizer = Read({{"added_tokens", R"([
      {"id": 290, "content": "<|a"}, {"id": 291, "content": "<|a|>"},
      {"id": 292, "content": "x<", "normalized": true}])"}})
                                  .value();
  EXPECT_EQ(*tokenizer.Encode("x<|a|><|a|x<"),
            Tokens({'x', 291, 290, '|', 292}));
  EXPECT_EQ(tokenizer.Bytes(291), "<|a|>");
  EXPECT_EQ(tokenizer.Bytes(293), "");
}

TEST(Tokenizer, FollowsItsTemplate) {
  const auto tokenizer = Read({{"post_processor", R"(
      {"type": "Sequence", "processors": [{"type": "ByteLevel"},
        {"type": "TemplateProcessing",
         "single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {"id": "A"}},
                    {"SpecialToken": {"id": "</s>"}}],
         "special_tokens": {"<s>": {"ids": [298]}, "</s>": {"ids": [299]}}}]})"}});
  EXPECT_EQ(*tokenizer.value().Encode("he"), Tokens({298, 257, 299}));
}

TEST(Tokenizer, EncodesALongWordQuickly) {
  EXPECT_EQ(*Read()->Encode(std::string(400'000, 'a')), Tokens(200'000, 259));
}

TEST(Tokenizer, GivesRandomTextBackThroughAStream) {
  const std::vector<std::string> parts = {
      " ", "  ", "\n", "\r\n",   "\t", "\u2003", "t",   "he",   "a", "1",
      "2", "'s", "é",  "\u00ad", "世", "🙂",     "<s>", "</s>", "<", "\\"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const char* words : {kGpt2, kLlama3}) {
    const Tokenizer tokenizer = Read({{"pre_tokenizer", words}}).value();
    for (int round = 0; round < 200; ++round) {
      std::string text;
      for (int i = 0; i < 20; ++i) text += parts[random() % parts.size()];
      const Tokens tokens = tokenizer.Encode(text).value();
      TextStream stream;
      std::string back;
      for (const int32_t token : tokens) {
        back += stream.Add(tokenizer.Bytes(token));
      }
      ASSERT_EQ(back + stream.Finish(), text);
    }
  }
}

TEST(Tokenizer, NamesWhatItWouldNotFollow) {
  const std::pair<absl::Status, std::string> cases[] = {
      {Read({{"decoder", R"({"type": "WordPiece"})"}}).status(),
       R"(tokenizer.json: decoder.type is "WordPiece", but only byte-level)"},
      {Read({{"normalizer", R"({"type": "NFC"})"}}).status(), "NFC"},
      {Read({{"pre_tokenizer", R"({"type": "Metaspace"})"}}).status(),
       "Metaspace"},
      {Read({{"pre_tokenizer",
              R"({"pretokenizers": [{"type": "Split", "behavior": "Isolated",
                  "pattern": {"Regex": "x+"}},)" +
                  std::string(kGpt2) + "]}"}})
           .status(),
       R"(pretokenizers[0].pattern.Regex is "x+")"},
      {Read({{"added_tokens", R"([{"lstrip": true}])"}}).status(), "lstrip"},
      {Read({{"post_processor", R"({"type": "Roberta"})"}}).status(),
       "Roberta"},
      {Read({}, {{"type", R"("Unigram")"}}).status(), "Unigram"},
      {Read({}, {{"byte_fallback", "true"}}).status(), "byte_fallback"},
      {Read({}, {{"merges", R"(["q z"])"}}).status(), "model.merges[0]"},
      {Read({}, {{"merges", R"(["a"])"}}).status(), "two tokens"},
      {Read({}, {{"vocab", "[]"}}).status(), "model.vocab is []"},
      {Read()->Encode("caf\xE9").status(), "not UTF-8"},
  };
  for (const auto& [status, cause] : cases) {
    EXPECT_THAT(status.message(), HasSubstr(cause));
  }
}

// What each of `tokens` lets through, and then what is left.
std::vector<std::string> Stream(const std::vector<std::string>& tokens) {
  TextStream stream;
  std::vector<std::string> text;
  text.reserve(tokens.size() + 1);
  for (const std::string& bytes : tokens) text.push_back(stream.Add(bytes));
  text.push_back(stream.Finish());
  return text;
}

TEST(TextStream, HoldsBackHalfACharacter) {
  EXPECT_THAT(Stream({"a\xF0\x9F", "\x99", "\x82\xC3", "\xA9"}),
              ElementsAre("a", "", "🙂", "é", ""));
}

TEST(TextStream, ReplacesMalformedAndControlCharacters) {
  EXPECT_THAT(
      Stream({"\xE4\xB8", "x", "\x80", "\xC0\x80", "\x1B[\xC2\x9B\n", "\xC3"}),
      ElementsAre("", "\uFFFDx", "\uFFFD", "\uFFFD", "\uFFFD[\uFFFD\n", "",
                  "\uFFFD"));
}

}  // namespace
}  // namespace strida::llm
