#include <cmath>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/ops/tests/ops_test.h"
#include "strida/tensor/plan.h"
#include "strida/tensor/testing/matchers.h"

namespace strida {
namespace {

using enum DType;
using ::testing::ElementsAre;

constexpr int64_t kCount = 1 << 16;
// Five standard errors of a mean of kCount numbers of variance 1.
constexpr double kMargin = 5.0 / 256;

double MeanOf(const Expr& x) {
  const std::vector<double> mean = Read<double>(Mean(AsType(x, kF64)));
  return mean.empty() ? NAN : mean[0];
}

// The whole range of i64 shows the generator's 64 bits, offset by 2^63.
Expr RawBits(int64_t count, const Device& device, uint64_t seed) {
  constexpr uint64_t kTop = uint64_t{1} << 63;
  return AsType(RandomIntegers(INT64_MIN, kTop, count, kI64, device, seed),
                kU64) ^
         kTop;
}

TEST_P(OpsTest, RandomBitsAreThreefry) {
  // Random123's known answer for a zero key and counter.
  EXPECT_THAT(Read<uint64_t>(RawBits(1, device_, 0)),
              ElementsAre(0x6b200159'99ba4efe));
  // JAX's threefry2x32 of the counters (0, 0) to (2, 0).
  EXPECT_THAT(Read<uint64_t>(RawBits(3, device_, 0x03707344'13198a2e)),
              ElementsAre(0x41485429'd158445a, 0x916a90d0'0fc5db96,
                          0x20a2094f'c4baaebf));
  EXPECT_THAT(RandomUniform(1, kF32, device_, 0),
              TensorEq<float>({0x6b2001 * 0x1p-24F}));
  EXPECT_THAT(RandomUniform(1, kF64, device_, 0),
              TensorEq<double>({(0x6b200159'99ba4efe >> 11) * 0x1p-53}));
}

TEST_P(OpsTest, RandomStreamIgnoresTheShape) {
  EXPECT_THAT(
      Reshape(RandomNormal({2, 3}, kF32, device_, 7), -1),
      TensorEq(Slice(RandomNormal(100, kF32, device_, 7), {Range(0, 6)})));
}

TEST_P(OpsTest, RandomFloatsAreOneKernel) {
  for (const auto make : {RandomUniform, RandomNormal}) {
    const absl::StatusOr<Plan> plan =
        Compile({}, {make({8, 8}, kF32, device_, 1)});
    ASSERT_TRUE(plan.ok()) << plan.status();
    EXPECT_EQ(plan->num_kernels(), 1) << plan->Describe();
  }
}

TEST_P(OpsTest, RandomUniformIsUniform) {
  for (const DType dtype : {kF16, kBF16, kF32, kF64}) {
    SCOPED_TRACE(dtype);
    const Expr x = Eval(RandomUniform(kCount, dtype, device_, 1));
    EXPECT_EQ(MeanOf((x >= 0) & (x < 1)), 1);
    for (const double p : {0.125, 0.5, 0.875})
      EXPECT_NEAR(MeanOf(x < p), p, kMargin / 2);
  }
}

TEST_P(OpsTest, RandomNormalIsNormalAndUncorrelated) {
  for (const DType dtype : {kF32, kF64}) {
    SCOPED_TRACE(dtype);
    const Expr x = Eval(RandomNormal(kCount, dtype, device_, 2));
    EXPECT_NEAR(MeanOf(x * x), 1, kMargin * 1.5);
    for (const double bound : {-3.0, -1.0, 0.0, 0.5, 2.0}) {
      const double p = std::erfc(-bound / std::sqrt(2.0)) / 2;
      EXPECT_NEAR(MeanOf(x < bound), p, kMargin * std::sqrt(p * (1 - p)));
    }
    EXPECT_NEAR(MeanOf(x * Roll(x, 1)), 0, kMargin);
    EXPECT_NEAR(MeanOf(x * RandomNormal(kCount, dtype, device_, 3)), 0,
                kMargin);
  }
}

TEST_P(OpsTest, RandomIntegersCoverTheirRangeEvenly) {
  const absl::StatusOr<UniqueResult> dice =
      UniqueCounts(RandomIntegers(-2, 4, kCount, kI8, device_, 4));
  ASSERT_TRUE(dice.ok()) << dice.status();
  EXPECT_THAT(dice->values, TensorEq<int8_t>({-2, -1, 0, 1, 2, 3}));
  EXPECT_THAT(Read<double>(dice->counts / kCount),
              testing::Each(testing::DoubleNear(1.0 / 6, kMargin / 2)));

  // 64 random bits alone would make every third number twice as likely.
  const uint64_t count = uint64_t{3} << 62;
  const Expr wide = Eval(RandomIntegers(0, count, kCount, kU64, device_, 5));
  EXPECT_EQ(MeanOf(wide < count), 1);
  EXPECT_NEAR(MeanOf(wide % 3 == 0), 1.0 / 3, kMargin / 2);
  EXPECT_NEAR(MeanOf(wide < count / 3), 1.0 / 3, kMargin / 2);
}

}  // namespace
}  // namespace strida
