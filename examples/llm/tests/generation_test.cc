// What one generated token costs on Vulkan.

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/examples/llm/decoder.h"
#include "strida/examples/llm/llama.h"
#include "strida/examples/llm/model.h"
#include "strida/examples/llm/model_file.h"
#include "strida/examples/llm/sampler.h"
#include "strida/examples/llm/tests/tiny_gguf.h"
#include "strida/examples/llm/tests/tiny_model.h"

namespace strida::llm {
namespace {

constexpr int kWarmUp = 4, kMeasured = 8;

struct Generated {
  std::vector<int32_t> tokens;
  // Of the last kMeasured, on Vulkan.
  int64_t dispatches, submits, bytes_downloaded;
};

// With the file's layers `repeats` times over.
Generated Generate(const std::string& path, const Device& device, int repeats,
                   const SamplerOptions& options) {
  Model model = OpenModel(path).value().load(device).value();
  const std::vector<Layer> layers = model.layers;
  for (int i = 1; i < repeats; ++i) {
    model.layers.insert(model.layers.end(), layers.begin(), layers.end());
  }
  Decoder decoder = Decoder::Create(model, 20, 1, Precision::kRounded,
                                    Sampler::Create(options).value())
                        .value();
  std::vector<int32_t> tokens = {7};
  const auto counters_after = [&](int count) {
    for (int i = 0; i < count; ++i) {
      tokens.push_back(decoder.Next({tokens.back()}).value());
    }
    return vulkan::GetCounters(device).value_or(vulkan::Counters());
  };
  const vulkan::Counters before = counters_after(kWarmUp);
  const vulkan::Counters after = counters_after(kMeasured);
  return {tokens, after.dispatches - before.dispatches,
          after.submits - before.submits,
          after.bytes_downloaded - before.bytes_downloaded};
}

void ExpectCheapTokens(const std::string& path, const SamplerOptions& options) {
  const Device gpu = vulkan::Open({.tune = false}).value();
  const Generated two_layers = Generate(path, gpu, 1, options);
  const Generated four_layers = Generate(path, gpu, 2, options);
  EXPECT_THAT(
      four_layers.dispatches - two_layers.dispatches,
      ::testing::AllOf(::testing::Gt(0), ::testing::Le(2 * 9 * kMeasured)));
  EXPECT_EQ(four_layers.submits, kMeasured);
  EXPECT_EQ(four_layers.bytes_downloaded, kMeasured * sizeof(int32_t));
  EXPECT_EQ(two_layers.tokens, Generate(path, CpuDevice(), 1, options).tokens);
}

TEST(Generation, FromSafetensors) {
  ExpectCheapTokens(TinyModel({}).folder(), {.temperature = 2, .seed = 1});
}

TEST(Generation, FromFloatsInGguf) {
  ExpectCheapTokens(WriteGguf(TinyModel({.in_blocks = true}), {}),
                    {.temperature = 2, .top_p = 0.9, .seed = 1});
}

TEST(Generation, FromQuantizedWeights) {
  ExpectCheapTokens(
      WriteGguf(TinyModel({.in_blocks = true}), {.quantized = true}), {});
}

}  // namespace
}  // namespace strida::llm
