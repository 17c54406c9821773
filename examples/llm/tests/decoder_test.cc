#include "strida/examples/llm/decoder.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/registry.h"
#include "strida/examples/llm/checkpoint.h"
#include "strida/examples/llm/config_file.h"
#include "strida/examples/llm/llama.h"
#include "strida/examples/llm/model.h"
#include "strida/examples/llm/tests/tiny_model.h"

namespace strida::llm {
namespace {

using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;

class DecoderTest : public ::testing::TestWithParam<std::string> {
 protected:
  Decoder Load(const TinyModel& tiny, int64_t capacity, int64_t prompt_size) {
    const Config config = ReadConfig(tiny.folder()).value();
    const auto model = LoadCheckpoint(tiny.folder(), config, device_);
    return Decoder::Create(model.value(), capacity, prompt_size,
                           Precision::kExact)
        .value();
  }

  const Device device_ = OpenDevice(GetParam()).value();
};

// Feeds a sequence in parts of these `sizes`.
void ExpectReferenceLogits(const TinyModel& tiny, Decoder& decoder,
                           const std::vector<size_t>& sizes, int seed = 0) {
  std::vector<int32_t> tokens;
  for (const size_t size : sizes) {
    for (size_t i = 0; i < size; ++i) {
      tokens.push_back(seed = (seed * 31 + 17) % 293);
    }
  }
  const std::vector<TinyModel::Vector> expected = tiny.Logits(tokens);
  size_t fed = 0;
  for (const size_t size : sizes) {
    const auto logits = decoder.Feed(absl::MakeSpan(tokens).subspan(fed, size));
    ASSERT_EQ(logits.status(), absl::OkStatus());
    fed += size;
    ASSERT_THAT(*logits, Pointwise(DoubleNear(1e-3), expected[fed - 1]))
        << "after " << fed << " tokens";
  }
}

TEST_P(DecoderTest, MatchesTheReferenceUpToItsCapacity) {
  const TinyModel tiny({});
  Decoder decoder = Load(tiny, 9, 5);
  ExpectReferenceLogits(tiny, decoder, {5, 1, 1, 1, 1});
  EXPECT_THAT(decoder.Feed({1}).status().message(),
              HasSubstr("in a context of 9"));
}

TEST_P(DecoderTest, TakesALongPromptInChunksAndARemainder) {
  const TinyModel tiny({.like_llama3 = true, .dtype = DType::kF16});
  Decoder decoder = Load(tiny, 600, 515);
  ExpectReferenceLogits(tiny, decoder, {515, 1, 1});
}

TEST_P(DecoderTest, SeesNothingOfAnEarlierSequence) {
  const TinyModel tiny({.dtype = DType::kF32});
  Decoder decoder = Load(tiny, 100, 5);
  ExpectReferenceLogits(tiny, decoder, {1, 5, 12, 3});
  decoder.Reset();
  ExpectReferenceLogits(tiny, decoder, {2, 5, 1}, /*seed=*/9);
}

INSTANTIATE_TEST_SUITE_P(Cpu, DecoderTest, ::testing::Values("cpu"));
#ifdef STRIDA_HAS_VULKAN
INSTANTIATE_TEST_SUITE_P(Vulkan, DecoderTest, ::testing::Values("vulkan"));
#endif

}  // namespace
}  // namespace strida::llm
