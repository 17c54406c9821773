#include "strida/examples/llm/sampler.h"

#include <cmath>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/ops.h"

namespace strida::llm {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

absl::StatusOr<int32_t> Pick(Sampler& sampler,
                             const std::vector<float>& logits) {
  STRIDA_ASSIGN_OR_RETURN(
      const Tensor<> pick,
      Eval(sampler.Pick(AsArray(logits, {-1}, CpuDevice()),
                        AsArray<float>({sampler.Draw()}, {}, CpuDevice()))));
  return Sampler::Read(pick);
}

// Of the probabilities 0.1, 0.4, 0.2 and 0.3, far from 0.
std::vector<int32_t> Draws(const SamplerOptions& options, int count) {
  std::vector<float> logits = {0.1F, 0.4F, 0.2F, 0.3F};
  for (float& logit : logits) logit = std::log(logit) + 1000;
  Sampler sampler = Sampler::Create(options).value();
  std::vector<int32_t> tokens(count);
  for (int32_t& token : tokens) token = Pick(sampler, logits).value();
  return tokens;
}

void ExpectShares(const SamplerOptions& options,
                  const std::vector<double>& expected) {
  constexpr int kCount = 20'000;
  std::vector<double> shares(4);
  for (const int32_t token : Draws(options, kCount)) {
    ASSERT_GT(expected[token], 0);
    shares[token] += 1.0 / kCount;
  }
  EXPECT_THAT(shares, Pointwise(DoubleNear(0.015), expected));
}

TEST(Sampler, IsGreedyByDefaultAndTakesTheFirstOfATie) {
  ExpectShares({}, {0, 1, 0, 0});
  Sampler greedy;
  EXPECT_EQ(Pick(greedy, {1, 2, 2}).value(), 1);
}

TEST(Sampler, FollowsTheTemperature) {
  ExpectShares({.temperature = 1}, {0.1, 0.4, 0.2, 0.3});
  ExpectShares({.temperature = 0.5}, {1 / 30., 16 / 30., 4 / 30., 9 / 30.});
  ExpectShares({.temperature = 1e-320}, {0, 1, 0, 0});
}

TEST(Sampler, KeepsTheFewestTokensThatReachTopP) {
  ExpectShares({.temperature = 1, .top_p = 0.69}, {0, 4 / 7., 0, 3 / 7.});
  ExpectShares({.temperature = 1, .top_p = 0.71}, {0, 4 / 9., 2 / 9., 3 / 9.});
  ExpectShares({.temperature = 1, .top_p = 1e-300}, {0, 1, 0, 0});
}

// Each of them is less than half of f32's last bit of the running sum.
TEST(Sampler, LosesNoneOfManyUnlikelyTokens) {
  std::vector<float> logits(100'001, std::log(5e-8F));
  logits[0] = 0;
  const Sampler sampler = Sampler::Create({.temperature = 1}).value();
  const Expr pick =
      sampler.Pick(AsArray(logits, {-1}, CpuDevice()), 1.0025 / 1.005);
  EXPECT_NEAR(Sampler::Read(Eval(pick).value()).value(), 50'000, 10);
}

TEST(Sampler, RepeatsForASeed) {
  const auto draws = [](uint64_t seed) {
    return Draws({.temperature = 1, .seed = seed}, 50);
  };
  EXPECT_EQ(draws(7), draws(7));
  EXPECT_NE(draws(7), draws(8));
}

TEST(Sampler, RefusesBadOptionsAndLogits) {
  for (const double bad : {-1.0, double{INFINITY}, double{NAN}}) {
    EXPECT_FALSE(Sampler::Create({.temperature = bad}).ok());
    EXPECT_FALSE(Sampler::Create({.top_p = bad}).ok());
  }
  EXPECT_FALSE(Sampler::Create({.top_p = 0}).ok());
  for (const SamplerOptions& options : {SamplerOptions{},
                                        {.temperature = 1},
                                        {.temperature = 1, .top_p = 0.5}}) {
    Sampler sampler = Sampler::Create(options).value();
    for (const float bad : {NAN, INFINITY, -INFINITY}) {
      EXPECT_THAT(Pick(sampler, {1, bad, 2}).status().message(),
                  ::testing::HasSubstr("not finite"));
    }
  }
}

}  // namespace
}  // namespace strida::llm
