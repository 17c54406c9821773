// Continues a text with a Llama-family language model. See README.md.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <iterator>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "strida/device/registry.h"
#include "strida/examples/llm/decoder.h"
#include "strida/examples/llm/llama.h"
#include "strida/examples/llm/model.h"
#include "strida/examples/llm/model_file.h"
#include "strida/examples/llm/perplexity.h"
#include "strida/examples/llm/sampler.h"
#include "strida/examples/llm/text_stream.h"
#include "strida/examples/llm/timing.h"
#include "strida/examples/llm/tokenizer.h"
#include "strida/serde/input.h"
#include "strida/tensor/core/status_macros.h"

ABSL_FLAG(std::string, model, "",
          "A GGUF file, or a Hugging Face folder with safetensors");
ABSL_FLAG(std::string, prompt, "", "The text to continue");
ABSL_FLAG(bool, chat, false, "Puts the prompt as a user's turn in a chat");
ABSL_FLAG(int32_t, tokens, 128, "The most tokens to generate");
ABSL_FLAG(std::string, device, "cpu", "cpu, vulkan or vulkan:N");
ABSL_FLAG(std::optional<double>, temperature, std::nullopt,
          "0 picks the likeliest token; by default 0, or 1 with --top-p");
ABSL_FLAG(std::optional<double>, top_p, std::nullopt,
          "Draws from the likeliest tokens that have this much probability");
ABSL_FLAG(std::optional<uint64_t>, seed, std::nullopt,
          "Makes the draws repeatable");
ABSL_FLAG(std::optional<int32_t>, context, std::nullopt,
          "The cache's capacity in tokens; by default, what the run needs");
ABSL_FLAG(bool, exact, false,
          "Keeps activations and the cache in f32, which is slower");
ABSL_FLAG(bool, ids, false,
          "Prints the prompt's token ids and then the new ones, not text");
ABSL_FLAG(std::vector<std::string>, bench, {},
          "P,G: prints tokens/s for a prompt of P tokens and G more");
ABSL_FLAG(std::string, perplexity, "",
          "Prints the perplexity of the text in this file");

namespace strida::llm {
namespace {

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

constexpr int64_t kPerplexityWindow = 512;

// `bazel run` starts a program in a folder of Bazel's, not the user's.
std::string UsersPath(const std::string& path) {
  const char* home = std::getenv("BUILD_WORKING_DIRECTORY");
  return std::filesystem::path(home ? home : "") / path;
}

// For a prompt of `prompt_size` tokens and `count` more.
absl::StatusOr<Decoder> LoadDecoder(ModelFile file, int64_t prompt_size,
                                    int64_t count,
                                    const Sampler& sampler = {}) {
  const Config& config = file.config;
  const std::optional<int64_t> context = absl::GetFlag(FLAGS_context);
  const int64_t limit = context.value_or(config.context);
  if (limit > config.context) {
    return Invalid("--context is past the model's context of ", config.context,
                   " tokens");
  }
  if (prompt_size + count > limit) {
    return Invalid("a prompt of ", prompt_size, " tokens and ", count,
                   " more do not fit in the context of ", limit);
  }
  STRIDA_ASSIGN_OR_RETURN(Device device,
                          OpenDevice(absl::GetFlag(FLAGS_device)));
  STRIDA_ASSIGN_OR_RETURN(Model model, file.load(device));
  file = {};  // Its metadata is large.
  return Decoder::Create(
      model, context.value_or(prompt_size + count), prompt_size,
      absl::GetFlag(FLAGS_exact) ? Precision::kExact : Precision::kRounded,
      sampler);
}

absl::Status CheckTokens(const std::vector<int32_t>& tokens,
                         const Config& config) {
  for (const int32_t token : tokens) {
    if (token >= 0 && token < config.vocabulary) continue;
    return Invalid("the tokenizer gives token ", token,
                   ", but the model has only ", config.vocabulary);
  }
  return absl::OkStatus();
}

absl::StatusOr<Sampler> SamplerFromFlags() {
  const std::optional<double> top_p = absl::GetFlag(FLAGS_top_p);
  return Sampler::Create({
      .temperature = absl::GetFlag(FLAGS_temperature).value_or(top_p ? 1 : 0),
      .top_p = top_p.value_or(1),
      .seed = absl::GetFlag(FLAGS_seed).value_or(std::random_device()()),
  });
}

absl::Status Generate(ModelFile file) {
  const int64_t count = absl::GetFlag(FLAGS_tokens);
  const bool ids = absl::GetFlag(FLAGS_ids);
  if (count < 0) return Invalid("--tokens must be 0 or more");
  STRIDA_ASSIGN_OR_RETURN(const Sampler sampler, SamplerFromFlags());
  STRIDA_ASSIGN_OR_RETURN(const Tokenizer tokenizer, file.read_tokenizer());
  std::string prompt = absl::GetFlag(FLAGS_prompt);
  std::vector<int32_t> ends = file.config.end_tokens;
  if (absl::GetFlag(FLAGS_chat)) {
    STRIDA_ASSIGN_OR_RETURN(prompt, tokenizer.AsChat(prompt));
    std::ranges::copy(tokenizer.TurnEnds(), std::back_inserter(ends));
  }
  STRIDA_ASSIGN_OR_RETURN(std::vector<int32_t> tokens,
                          tokenizer.Encode(prompt));
  if (ids) std::cout << absl::StrJoin(tokens, " ") << "\n";
  if (count == 0) return absl::OkStatus();
  if (tokens.empty()) return Invalid("--prompt needs some text");
  STRIDA_RETURN_IF_ERROR(CheckTokens(tokens, file.config));
  STRIDA_ASSIGN_OR_RETURN(
      Decoder decoder,
      LoadDecoder(std::move(file), std::ssize(tokens), count, sampler));

  TextStream text;
  for (int64_t i = 0; i < count && std::cout; ++i) {
    STRIDA_ASSIGN_OR_RETURN(const int32_t token, decoder.Next(tokens));
    if (ids) std::cout << (i == 0 ? "" : " ") << token;
    if (std::ranges::count(ends, token) > 0) break;
    std::cout << (ids ? "" : text.Add(tokenizer.Bytes(token))) << std::flush;
    tokens = {token};
  }
  std::cout << text.Finish() << "\n";
  return absl::OkStatus();
}

absl::Status Score(ModelFile file, const std::string& path) {
  const int64_t window =
      absl::GetFlag(FLAGS_context)
          .value_or(std::min(kPerplexityWindow, file.config.context));
  if (window < 2) return Invalid("--perplexity needs a context of 2 or more");
  STRIDA_ASSIGN_OR_RETURN(const Input text, Input::FromFile(UsersPath(path)));
  STRIDA_ASSIGN_OR_RETURN(const Tokenizer tokenizer, file.read_tokenizer());
  STRIDA_ASSIGN_OR_RETURN(const std::vector<int32_t> tokens,
                          tokenizer.Encode(text.bytes()));
  STRIDA_RETURN_IF_ERROR(CheckTokens(tokens, file.config));
  if (std::ssize(tokens) < window) {
    return Invalid(path, " has ", tokens.size(),
                   " tokens, fewer than the context of ", window);
  }
  STRIDA_ASSIGN_OR_RETURN(
      Decoder decoder,
      LoadDecoder(std::move(file), window / 2, window - window / 2));
  STRIDA_ASSIGN_OR_RETURN(const double perplexity,
                          Perplexity(decoder, tokens, window));
  std::cout << absl::StrFormat("perplexity %.4f\n", perplexity);
  return absl::OkStatus();
}

absl::Status Bench(ModelFile file) {
  const std::vector<std::string> sizes = absl::GetFlag(FLAGS_bench);
  int32_t prompt_size = 0;
  int32_t count = 0;
  if (sizes.size() != 2 || !absl::SimpleAtoi(sizes[0], &prompt_size) ||
      !absl::SimpleAtoi(sizes[1], &count) || prompt_size < 1 || count < 1) {
    return Invalid("--bench takes two counts of tokens, such as 256,64");
  }
  const int64_t vocabulary = file.config.vocabulary;
  STRIDA_ASSIGN_OR_RETURN(Decoder decoder,
                          LoadDecoder(std::move(file), prompt_size, count));
  Rates rates;
  for (int pass = 0; pass < 2; ++pass) {  // The first only warms up.
    rates = {};
    decoder.Reset();
    STRIDA_RETURN_IF_ERROR(
        TimeSequence([&](auto tokens) { return decoder.Next(tokens); },
                     vocabulary, prompt_size, count, rates));
  }
  std::cout << absl::StrFormat("prompt %.1f\ngenerate %.1f\n", rates.prompt,
                               rates.generate);
  return absl::OkStatus();
}

absl::Status Run(int argc, char** argv) {
  // The name of an Abseil flag cannot have a hyphen.
  for (int i = 1; i < argc; ++i) {
    const std::string_view word = argv[i];
    if (word == "--prompt") ++i;
    if (word.starts_with("--top-p")) argv[i][word.find("-p")] = '_';
  }
  absl::SetProgramUsageMessage(
      "--model PATH (--prompt TEXT | --perplexity FILE | --bench P,G)");
  if (absl::ParseCommandLine(argc, argv).size() > 1) {
    return Invalid("only flags are allowed; put a --prompt in quotes");
  }
  const std::string model = absl::GetFlag(FLAGS_model);
  if (model.empty())
    return Invalid("--model must name a GGUF file or a folder");
  STRIDA_ASSIGN_OR_RETURN(ModelFile file, OpenModel(UsersPath(model)));
  const std::string text = absl::GetFlag(FLAGS_perplexity);
  STRIDA_RETURN_IF_ERROR(!absl::GetFlag(FLAGS_bench).empty()
                             ? Bench(std::move(file))
                         : !text.empty() ? Score(std::move(file), text)
                                         : Generate(std::move(file)));
  return std::cout.flush() ? absl::OkStatus()
                           : absl::DataLossError("cannot write the output");
}

}  // namespace
}  // namespace strida::llm

int main(int argc, char** argv) {
  const absl::Status status = strida::llm::Run(argc, argv);
  if (status.ok()) return 0;
  // It may quote a file.
  std::cerr << "llm: " << strida::llm::TextStream().Add(status.message())
            << "\n";
  return 1;
}
