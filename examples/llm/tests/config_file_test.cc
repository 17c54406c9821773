#include "strida/examples/llm/config_file.h"

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/examples/llm/model.h"
#include "strida/examples/llm/tests/files.h"

namespace strida::llm {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::Optional;

absl::StatusOr<Config> Read(const std::string& config,
                            const std::string& generation = "") {
  const std::string folder = NewFolder();
  WriteFile(folder + "/config.json", config);
  if (!generation.empty()) {
    WriteFile(folder + "/generation_config.json", generation);
  }
  return ReadConfig(folder);
}

TEST(ConfigFile, HasTransformersDefaults) {
  const Config config = Read(ConfigJson({{"num_key_value_heads", "null"},
                                         {"max_position_embeddings", ""},
                                         {"rms_norm_eps", ""},
                                         {"rope_theta", ""},
                                         {"tie_word_embeddings", ""}}))
                            .value();
  EXPECT_EQ(config.key_heads, 4);
  EXPECT_EQ(config.head_width, 6);
  EXPECT_EQ(config.context, 2048);
  EXPECT_EQ(config.norm_epsilon, 1e-6);
  EXPECT_EQ(config.rope_base, 10000);
  EXPECT_FALSE(config.rope_scaling.has_value());
  EXPECT_FALSE(config.tied_embeddings);
}

TEST(ConfigFile, ReadsRopeAsEitherVersionWritesIt) {
  const std::string llama3 = R"("rope_type": "llama3", "factor": 32.0,
      "low_freq_factor": 1, "high_freq_factor": 4,
      "original_max_position_embeddings": 8192})";
  for (const JsonFields& changes :
       {JsonFields{{"rope_scaling", "{" + llama3}},
        JsonFields{{"rope_theta", ""},
                   {"rope_parameters", R"({"rope_theta": 500,)" + llama3}}}) {
    const Config config = Read(ConfigJson(changes)).value();
    EXPECT_EQ(config.rope_base, 500);
    EXPECT_THAT(config.rope_scaling, Optional(FieldsAre(32, 1, 4, 8192)));
  }
}

TEST(ConfigFile, PrefersTheEndTokensOfGenerationConfig) {
  const std::string config = ConfigJson({{"eos_token_id", "5"}});
  EXPECT_THAT(Read(config)->end_tokens, ElementsAre(5));
  EXPECT_THAT(Read(config, "{}")->end_tokens, ElementsAre(5));
  EXPECT_THAT(Read(config, R"({"eos_token_id": [6, 7]})")->end_tokens,
              ElementsAre(6, 7));
}

TEST(ConfigFile, ReadsAFileThatWasEditedByHand) {
  std::string text = ConfigJson();
  text.insert(text.size() - 1, ",\r\n\"rope_theta\": 7");
  EXPECT_EQ(Read("\xEF\xBB\xBF" + text).value().rope_base, 7);
}

TEST(ConfigFile, NamesWhatTheDecoderWouldNotFollow) {
  const std::pair<JsonFields, std::string> cases[] = {
      {{{"model_type", R"("gpt2")"}},
       R"(config.json: model_type is "gpt2", but the only supported)"},
      {{{"architectures", R"(["LlamaForSequenceClassification"])"}},
       "LlamaForSequenceClassification"},
      {{{"hidden_act", R"("gelu")"}}, "gelu"},
      {{{"attention_bias", "true"}}, "attention_bias"},
      {{{"mlp_bias", "true"}}, "mlp_bias"},
      {{{"quantization_config", R"({"bits": 4})"}}, "quantization_config"},
      {{{"rope_scaling", R"({"type": "yarn"})"}},
       R"(rope_scaling.type is "yarn")"},
      {{{"rope_scaling", R"({"factor": 2})"}}, "type is missing"},
      {{{"rope_scaling", "2"}}, "rope_scaling is 2"},
      {{{"rope_scaling", R"({"rope_type": "llama3"})"}},
       "rope_scaling.factor is missing"},
      {{{"partial_rotary_factor", "0.5"}}, "partial_rotary_factor"},
      {{{"rms_norm_eps", "null"}}, "rms_norm_eps is null"},
      {{{"rope_theta", "null"}}, "rope_theta is null"},
      {{{"hidden_size", ""}}, "hidden_size is missing"},
      {{{"hidden_size", R"("24")"}}, "integer"},
      {{{"hidden_size", "4294967320"}}, "32-bit"},
      {{{"num_attention_heads", "0"}}, "above 0"},
      {{{"num_key_value_heads", "3"}}, "must divide"},
      {{{"head_dim", "5"}}, "even"},
      {{{"hidden_size", "24,"}}, "config.json is not a JSON object"},
  };
  for (const auto& [changes, cause] : cases) {
    EXPECT_THAT(Read(ConfigJson(changes)).status().message(), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace strida::llm
