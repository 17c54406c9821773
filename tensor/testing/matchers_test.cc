#include "strida/tensor/testing/matchers.h"

#include <cmath>
#include <complex>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/ops.h"

namespace strida {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

template <typename T>
Tensor<T> Make(const std::vector<T>& values, const Shape& shape = -1) {
  return AsArray<T>(values, shape, CpuDevice()).value();
}

std::string WhyNot(const Expr& actual, const TensorMatcher& matcher) {
  ::testing::StringMatchResultListener listener;
  EXPECT_FALSE(::testing::ExplainMatchResult(matcher, actual, &listener));
  return listener.str();
}

TEST(Matchers, TakeTensorsStatusOrsAndExprs) {
  const Tensor<int32_t> x = Make<int32_t>({1, 2, 3, 4}, {2, 2});
  EXPECT_THAT(x, TensorEq<int32_t>({1, 2, 3, 4}, {2, 2}));
  EXPECT_THAT(x.Transpose(), TensorEq<int32_t>({1, 3, 2, 4}, {2, -1}));
  EXPECT_THAT(x.Slice({1}), TensorEq<int32_t>({3, 4}));
  EXPECT_THAT(x.Slice({1, 1}), TensorEq<int32_t>({4}, {}));
  EXPECT_THAT(x + x, TensorEq(x * 2));
  EXPECT_THAT(x > 2, TensorEq<bool>({false, false, true, true}, {2, 2}));
}

TEST(Matchers, NameTheFirstDifferingIndex) {
  const Tensor<float> x = Make<float>({1, 2, 3, 4.5, 5, 6}, {2, 3});
  EXPECT_EQ(
      WhyNot(x, TensorEq<float>({1, 2, 3, 4, 5, 7}, {2, 3})),
      "which differs at [1,0]: 4.5 instead of 4.0 (2 of 6 elements differ)");
  EXPECT_EQ(WhyNot(x, TensorEq<float>({1, 2, 3, 4.5, 5, 6})),
            "which is f32[2,3]");
  EXPECT_EQ(WhyNot(x, TensorEq(AsType(x, DType::kF64))), "which is f32[2,3]");
}

TEST(Matchers, AnErrorMatchesNothing) {
  const Expr error = absl::InternalError("lost");
  EXPECT_THAT(WhyNot(error, TensorEq<float>({1})), HasSubstr("lost"));
  EXPECT_THAT(error, Not(TensorEq(error)));
  EXPECT_THAT(::testing::DescribeMatcher<Expr>(TensorEq<float>({1, 2}, 3)),
              HasSubstr("the listed values"));
}

TEST(Matchers, IntegersCompareExactly) {
  const Tensor<uint64_t> x = Make<uint64_t>({UINT64_MAX});
  EXPECT_THAT(x, Not(TensorEq<uint64_t>({UINT64_MAX - 1})));
  EXPECT_THAT(x, TensorNear<uint64_t>({UINT64_MAX - 1}, 1, {.absolute = 1}));
  EXPECT_THAT(x, Not(TensorNear(Make<int64_t>({-1}), {.absolute = 1})));
}

TEST(Matchers, OnlyBitsTellZerosApart) {
  const Tensor<float> x = Make<float>({NAN, 0.0F});
  const Tensor<float> y = Make<float>({NAN, -0.0F});
  EXPECT_THAT(x, TensorEq(y));
  EXPECT_THAT(x, TensorBitsEq(x));
  EXPECT_THAT(WhyNot(x, TensorBitsEq(y)), HasSubstr("at [1], byte 3"));
}

TEST(Matchers, NearAddsBothTolerances) {
  const Tensor<float> x = Make<float>({101.5});
  const Tensor<double> reference = Make<double>({100});
  EXPECT_THAT(x, TensorNear(reference, {.relative = 0.01, .absolute = 1}));
  EXPECT_THAT(x, Not(TensorNear(reference, {.absolute = 1})));
  EXPECT_THAT(x, Not(TensorNear(reference, {.relative = 0.01})));
  for (const float special : {NAN, INFINITY}) {
    EXPECT_THAT(x, Not(TensorNear<float>({special}, 1, {.relative = 9})));
    EXPECT_THAT(Make<float>({special}), TensorNear<float>({special}, 1, {}));
  }
}

TEST(Matchers, TakeComplexAndStorageOnlyDTypes) {
  using C = std::complex<float>;
  EXPECT_THAT(WhyNot(Make<C>({{1, 2}}), TensorEq<C>({{1, 3}})),
              HasSubstr("(1+2j) instead of (1+3j)"));
  const Expr small = AsType(Make<float>({1.5, 448}), DType::kF8E4M3FN);
  EXPECT_THAT(small, TensorNear(Make<float>({1.5, 448}), {}));
  EXPECT_THAT(small, Not(TensorEq(Flip(small))));
}

TEST(Matchers, KeepTheExpectedValuesOfTheMoment) {
  Tensor<float> x = Make<float>({1});
  const TensorMatcher before = TensorEq(x);
  ASSERT_TRUE(x.Mut().Set({0}, 2).ok());
  EXPECT_THAT(x, Not(before));
}

}  // namespace
}  // namespace strida
