// Runs the example as a user would.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/examples/llm/tests/files.h"
#include "strida/examples/llm/tests/tiny_gguf.h"
#include "strida/examples/llm/tests/tiny_model.h"
#include "strida/examples/llm/text_stream.h"
#include "strida/examples/llm/tokenizer.h"

namespace strida::llm {
namespace {

using ::testing::HasSubstr;
using ::testing::MatchesRegex;

class Command : public ::testing::Test {
 protected:
  // Standard output and standard error.
  std::string Llm(const std::string& flags, bool succeeds = true,
                  const std::string& program = "llm") const {
    const std::string command =
        absl::StrCat("examples/llm/", program, " --model ", tiny_.folder(), " ",
                     flags, " 2>&1");
    FILE* pipe =
        popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
    std::string text;
    for (int c; (c = std::fgetc(pipe)) != EOF;) text += static_cast<char>(c);
    EXPECT_EQ(pclose(pipe) == 0, succeeds) << flags << ": " << text;
    return text;
  }

  void ExpectRefusal(const std::string& flags, const std::string& cause) const {
    const std::string text = Llm(flags, /*succeeds=*/false);
    EXPECT_THAT(text, MatchesRegex("llm: [^\n]*\n"));
    EXPECT_THAT(text, HasSubstr(cause));
  }

  void Configure(const JsonFields& changes) const {
    WriteFile(tiny_.folder() + "/config.json", ConfigJson(changes));
  }

  // The reference's tokens after "<s>in the".
  std::vector<int32_t> Greedy(int count) const {
    std::vector<int32_t> tokens = {298, 'i', 'n', 258};
    for (int i = 0; i < count; ++i) {
      const TinyModel::Vector logits = tiny_.Logits(tokens).back();
      tokens.push_back(static_cast<int32_t>(std::ranges::max_element(logits) -
                                            logits.begin()));
    }
    return {tokens.end() - count, tokens.end()};
  }

  std::string Text(absl::Span<const int32_t> tokens) const {
    const auto tokenizer = Tokenizer::Read(tiny_.folder() + "/tokenizer.json");
    std::string bytes;
    for (const int32_t token : tokens) bytes += tokenizer->Bytes(token);
    TextStream stream;
    const std::string text = stream.Add(bytes);
    return text + stream.Finish() + "\n";
  }

  const TinyModel tiny_{{}};
};

TEST_F(Command, PrintsTheGreedyContinuation) {
  const std::vector<int32_t> tokens = Greedy(20);
  EXPECT_EQ(Llm("--prompt '<s>in the' --tokens 20 --ids --exact"),
            "298 105 110 258\n" + absl::StrJoin(tokens, " ") + "\n");
  EXPECT_EQ(Llm("--prompt '<s>in the' --tokens 20 --context 600 --exact"),
            Text(tokens));
}

TEST_F(Command, StopsAtAnEndToken) {
  std::vector<int32_t> tokens = Greedy(8);
  Configure({{"eos_token_id", absl::StrCat("[299, ", tokens.back(), "]")}});
  tokens.erase(std::ranges::find(tokens, tokens.back()), tokens.end());
  ASSERT_FALSE(tokens.empty());
  EXPECT_EQ(Llm("--prompt '<s>in the' --exact"), Text(tokens));
}

TEST_F(Command, SamplesRepeatablyOnlyWithASeed) {
  const std::string flags = "--prompt '<s>in the' --tokens 30 --ids ";
  const std::string warm = flags + "--temperature 2 --top-p 0.9 ";
  EXPECT_EQ(Llm(warm + "--seed 1"), Llm(warm + "--seed 1"));
  EXPECT_NE(Llm(warm + "--seed 1"), Llm(warm + "--seed 2"));
  EXPECT_NE(Llm(warm), Llm(warm));
  EXPECT_NE(Llm(flags + "--top-p=0.99 --seed 1"), Llm(flags));
  EXPECT_EQ(Llm(flags + "--temperature 2 --top-p=1e-9"), Llm(flags));
}

TEST_F(Command, FindsAModelFromWhereBazelRunWasTyped) {
  setenv("BUILD_WORKING_DIRECTORY", tiny_.folder().c_str(), /*overwrite=*/1);
  EXPECT_EQ(Llm("--model . --prompt he --ids --tokens 0"), "257\n");
}

TEST_F(Command, GivesTheSameTokensFromAGgufFileAsFromItsFolder) {
  const TinyModel tiny({.like_llama3 = true, .in_blocks = true});
  const std::string flags = " --prompt '<s>in the' --tokens 20 --ids --exact";
  EXPECT_EQ(Llm("--model " + WriteGguf(tiny, {.quantized = true}) + flags),
            Llm("--model " + tiny.folder() + flags));
}

TEST_F(Command, PutsAChatInTheVocabularysMarkup) {
  const std::string flags = "--tokens 0 --ids --model " +
                            WriteGguf(TinyModel({.in_blocks = true}), {});
  EXPECT_EQ(Llm(flags + " --chat --prompt hi"),
            Llm(flags + " --prompt '<|im_start|>user\nhi<|im_end|>\n"
                        "<|im_start|>assistant\n'"));
  ExpectRefusal("--chat --prompt hi", "ChatML");
}

TEST_F(Command, PrintsNoControlCharacterOfAFile) {
  const std::string path = WriteGguf(
      TinyModel({.in_blocks = true}),
      {.changes = {{"general.architecture", MetadataValue::Of("a\x1b[2J")}}});
  ExpectRefusal("--prompt x --model " + path, "is a\uFFFD[2J, but");
}

TEST_F(Command, ScoresTheSecondHalfOfEachWindow) {
  const std::string text = "quick-brown-fox-jumps";  // A token for each byte.
  double surprise = 0;
  for (const int start : {0, 8}) {
    const std::vector<int32_t> window(&text[start], &text[start + 8]);
    const std::vector<TinyModel::Vector> logits = tiny_.Logits(window);
    for (int i = 4; i < 8; ++i) {
      double total = 0;
      for (const double logit : logits[i - 1]) total += std::exp(logit);
      surprise -= std::log(std::exp(logits[i - 1][window[i]]) / total);
    }
  }
  const std::string flags =
      "--exact --perplexity " + WriteFile(tiny_.folder() + "/text", text);
  const std::string said = Llm(flags + " --context 8");
  ASSERT_THAT(said, MatchesRegex("perplexity [0-9.]+\n"));
  EXPECT_NEAR(std::log(std::stod(said.substr(said.find(' ')))), surprise / 8,
              1e-3);
  ExpectRefusal(flags, "21 tokens, fewer than the context of 512");
  ExpectRefusal(flags + " --context 1", "2 or more");
  ExpectRefusal("--perplexity nowhere", "nowhere");
}

TEST_F(Command, PrintsRates) {
  EXPECT_THAT(Llm("--bench 16,4"),
              MatchesRegex("prompt [0-9.]+\ngenerate [0-9.]+\n"));
  EXPECT_THAT(Llm("--tokens 2 --rounds 1", true, "eager_benchmark"),
              MatchesRegex(".*\n. 2048( . [0-9.]+){4} .\n. 8192.*"));
}

TEST_F(Command, RefusesAPromptPastTheContext) {
  ExpectRefusal("--tokens 1 --prompt " + std::string(601, 'x'),
                "a prompt of 601 tokens and 1 more do not fit in the context "
                "of 600");
  ExpectRefusal("--prompt x --tokens 8 --context 8", "context of 8");
  ExpectRefusal("--prompt x --context 601", "model's context of 600");
  ExpectRefusal("--bench 600,1", "context of 600");
}

TEST_F(Command, NamesBadFlags) {
  ExpectRefusal("", "--prompt");
  ExpectRefusal("--prompt two words", "quotes");
  ExpectRefusal("--prompt x --tokens=-1", "--tokens");
  ExpectRefusal("--prompt x --top-p 2", "top-p");
  ExpectRefusal("--prompt x --device tpu", "tpu");
  ExpectRefusal("--prompt x --model nowhere", "nowhere");
  ExpectRefusal("--bench 16", "two counts");
}

TEST_F(Command, NamesFilesThatDoNotFitTogether) {
  Configure({{"model_type", R"("gpt2")"}});
  ExpectRefusal("--prompt x", R"("gpt2", but the only supported architecture)");
  Configure({{"intermediate_size", "41"}});
  ExpectRefusal("--prompt x", "layers.0.mlp.gate_proj.weight is bf16[40,24]");
  Configure({{"num_hidden_layers", "2000000000"}});
  ExpectRefusal("--prompt x", "model.layers.2.input_layernorm.weight");
  Configure({{"num_hidden_layers", "1"}});
  ExpectRefusal("--prompt x", "more layers");
  Configure({{"tie_word_embeddings", "false"}});
  ExpectRefusal("--prompt x", "lm_head.weight");
  Configure({{"vocab_size", "200"}});
  ExpectRefusal("--prompt he", "token 257");
  std::filesystem::remove(tiny_.folder() + "/model.safetensors");
  ExpectRefusal("--prompt x", "model.safetensors");
}

}  // namespace
}  // namespace strida::llm
