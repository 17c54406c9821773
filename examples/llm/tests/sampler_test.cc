#include "strida/examples/llm/sampler.h"

#include <cmath>
#include <cstdint>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace strida::llm {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

// Of the probabilities 0.1, 0.4, 0.2 and 0.3, far from 0.
std::vector<int32_t> Draws(const SamplerOptions& options, int count) {
  std::vector<float> logits = {0.1F, 0.4F, 0.2F, 0.3F};
  for (float& logit : logits) logit = std::log(logit) + 1000;
  Sampler sampler = Sampler::Create(options).value();
  std::vector<int32_t> tokens(count);
  for (int32_t& token : tokens) token = sampler.Pick(logits).value();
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
  EXPECT_EQ(Sampler::Create({})->Pick({1, 2, 2}).value(), 1);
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
  EXPECT_FALSE(Sampler::Create({})->Pick({1, NAN}).ok());
}

}  // namespace
}  // namespace strida::llm
