#include "strida/serde/gguf/gguf.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <iterator>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/registry.h"
#include "strida/examples/llm/decoder.h"
#include "strida/examples/llm/llama.h"
#include "strida/examples/llm/model_file.h"
#include "strida/examples/llm/tests/files.h"
#include "strida/examples/llm/tests/tiny_gguf.h"
#include "strida/examples/llm/tests/tiny_model.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::llm {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Value = MetadataValue;

// The largest difference from the reference, after a prompt and after each of
// a few more tokens.
double LogitError(const TinyModel& tiny, const Model& model,
                  Precision precision) {
  const std::vector<int32_t> tokens = {7,  250, 31, 4,  99, 298, 0, 12, 64,
                                       18, 201, 5,  77, 2,  130, 9, 41, 266};
  constexpr size_t kPrompt = 15;
  const auto expected = tiny.Logits(tokens);
  Decoder decoder = Decoder::Create(model, 20, kPrompt, precision).value();
  double error = 0;
  for (size_t fed = 0, next = kPrompt; next <= tokens.size(); fed = next++) {
    const auto logits = decoder.Feed({&tokens[fed], next - fed}).value();
    for (size_t i = 0; i < logits.size(); ++i) {
      const double difference = std::abs(logits[i] - expected[next - 1][i]);
      error = std::isnan(difference) ? INFINITY : std::max(error, difference);
    }
  }
  return error;
}

class GgufOnDevice : public ::testing::TestWithParam<std::string> {};

TEST_P(GgufOnDevice, MatchesTheReferenceFromEachTypeOfWeights) {
  const Device device = OpenDevice(GetParam()).value();
  for (const auto& [like_llama3, dtype, quantized] :
       {std::tuple(false, DType::kF32, false),
        {true, DType::kF16, false},
        {false, DType::kBF16, false},
        {false, DType::kF32, true},
        {true, DType::kF32, true}}) {
    SCOPED_TRACE(absl::StrCat(like_llama3, " ", dtype, " ", quantized));
    const TinyModel tiny({.like_llama3 = like_llama3, .in_blocks = true});
    const std::string path =
        WriteGguf(tiny, {.dtype = dtype, .quantized = quantized});
    const Model model = OpenModel(path).value().load(device).value();
    EXPECT_EQ(model.layers[0].up.matrix.dtype(), dtype);
    EXPECT_EQ(model.layers[0].up.is_quantized, quantized);
    const double exact = LogitError(tiny, model, Precision::kExact);
    const double rounded = LogitError(tiny, model, Precision::kRounded);
    EXPECT_LT(exact, 1e-3);
    EXPECT_GT(rounded, exact);
    EXPECT_LT(rounded, quantized || dtype == DType::kBF16 ? 0.25 : 0.02);
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, GgufOnDevice, ::testing::Values("cpu"));
#ifdef STRIDA_HAS_VULKAN
INSTANTIATE_TEST_SUITE_P(Vulkan, GgufOnDevice, ::testing::Values("vulkan"));
#endif

class Gguf : public ::testing::Test {
 protected:
  std::vector<int32_t> Encode(const std::string& text,
                              const TinyGguf::Changes& changes = {}) const {
    const auto file = OpenModel(WriteGguf(tiny_, {.changes = changes}));
    return file.value().read_tokenizer().value().Encode(text).value();
  }

  static absl::Status Load(const std::string& path) {
    STRIDA_ASSIGN_OR_RETURN(const ModelFile file, OpenModel(path));
    STRIDA_RETURN_IF_ERROR(file.read_tokenizer().status());
    return file.load(OpenDevice("cpu").value()).status();
  }

  const TinyModel tiny_{{.in_blocks = true}};
};

TEST_F(Gguf, FollowsTheTokenizersSettings) {
  const std::string text = "abc the12</s>";
  EXPECT_THAT(Encode(text), ElementsAre('a', 'b', 'c', 258, 260, 299));
  EXPECT_THAT(Encode(text, {{"tokenizer.ggml.pre", Value::Of("smollm")}}),
              ElementsAre('a', 'b', 'c', 258, '1', '2', 299));
  EXPECT_THAT(Encode(text, {{"tokenizer.ggml.pre", Value::Of("llama-bpe")}}),
              ElementsAre(298, 262, 258, 260, 299));
  EXPECT_THAT(Encode("he", {{"tokenizer.ggml.add_bos_token", Value::Of(true)},
                            {"tokenizer.ggml.add_eos_token", Value::Of(true)}}),
              ElementsAre(298, 257, 299));
}

TEST_F(Gguf, ListsTheEndTokens) {
  const std::string path = WriteGguf(
      tiny_, {.changes = {{"tokenizer.ggml.eot_token_id", Value::Of(5)}}});
  EXPECT_THAT(OpenModel(path).value().config.end_tokens, ElementsAre(299, 5));
}

TEST_F(Gguf, NamesASettingThatItWouldNotFollow) {
  using Strings = std::vector<std::string>;
  for (const auto& [key, value] : TinyGguf::Changes{
           {"general.architecture", Value::Of("mamba")},
           {"llama.block_count", Value::Of("two")},
           {"llama.attention.head_count", Value::Of(0)},
           {"llama.attention.head_count_kv", Value::Of(3)},
           {"llama.attention.key_length", Value::Of(7)},
           {"llama.context_length", Value::Of(int64_t{1} << 40)},
           {"llama.rope.dimension_count", Value::Of(4)},
           {"llama.rope.freq_base", Value::Of(NAN)},
           {"llama.rope.scaling.type", Value::Of("yarn")},
           {"llama.rope.scaling.factor", Value::Of(4.0F)},
           {"llama.expert_count", Value::Of(8)},
           {"tokenizer.ggml.model", Value::Of("llama")},
           {"tokenizer.ggml.pre", Value::Of("qwen2")},
           {"tokenizer.ggml.token_type", Value::Of(std::vector<int32_t>{1})},
           {"tokenizer.ggml.merges", Value::Of(Strings{"x y"})},
           {"tokenizer.ggml.merges", Value::Of(Strings{"h \xC4"})},
       }) {
    EXPECT_THAT(Load(WriteGguf(tiny_, {.changes = {{key, value}}})).message(),
                HasSubstr(key));
  }
}

TEST_F(Gguf, NamesTensorsThatDoNotFit) {
  const auto error = [&](const std::string& key, int value) {
    return Load(WriteGguf(tiny_, {.quantized = true,
                                  .changes = {{key, Value::Of(value)}}}))
        .ToString();
  };
  EXPECT_THAT(error("llama.block_count", 1),
              HasSubstr("the tensor blk.1.attn_norm.weight is not supported"));
  EXPECT_THAT(error("llama.block_count", INT32_MAX),
              HasSubstr("blk.2.attn_norm.weight"));
  EXPECT_THAT(error("llama.feed_forward_length", 96),
              HasSubstr("blk.0.ffn_gate.weight is f32[64,32]"));
}

TEST_F(Gguf, RefusesATruncatedFile) {
  const std::string path = WriteGguf(tiny_, {.quantized = true});
  ASSERT_EQ(Load(path), absl::OkStatus());
  std::ifstream file(path, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  for (size_t size = 0; size + 32 < bytes.size(); size += 997) {
    EXPECT_FALSE(Load(WriteFile(path, bytes.substr(0, size))).ok()) << size;
  }
}

}  // namespace
}  // namespace strida::llm
