// The 3 by 3 convolutions in f32 that take Winograd's method, against f64 ones,
// which never do.

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <random>
#include <string>
#include <utility>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/cpu/plain_targets.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"
#include "strida/tensor/testing/matchers.h"

namespace strida {
namespace {

Expr Wide(const Expr& x) { return AsType(x, DType::kF64); }

// Conv with `weights` as a constant.
Tensor<> Planned(const Tensor<>& x, const Tensor<>& weights,
                 const ConvOptions& options = {}) {
  const Expr input = Placeholder(x.shape(), x.dtype(), x.device());
  const Plan plan = Compile({input}, {Conv(input, weights, options)}).value();
  return std::move(plan.Run({x}).value()[0]);
}

// The plain sum in f32, with a padding of 1: a dilated window takes no other
// method, and reads the same pixels of an image whose lines are doubled.
Expr Plain(const Expr& x, const Expr& weights) {
  return Slice(
      Conv(Repeat(x, 2, 2), weights, {.padding = {2, 1}, .dilation = {2, 1}}),
      {kAll, kAll, Range(0, 2 * x.shape()[2], 2)});
}

// Expects what f64 gives, as nearly as a plain sum in f32 would, and the same
// infinities and NaNs as that sum. `relative_error` is allowed on top.
void ExpectThePlainSum(const Expr& image, const Expr& filters,
                       double relative_error = 0) {
  const Tensor<> x = Eval(image).value();
  const Tensor<> w = Eval(filters).value();
  const ConvOptions options{.padding = 1};
  const Tensor<> actual = Planned(x, w, options);
  const Tensor<> plain = Eval(Plain(x, w)).value();
  const Expr error = Abs(Wide(actual) - Conv(Wide(x), Wide(w), options));
  const Expr bound = Conv(Abs(Wide(x)), Abs(Wide(w)), options) *
                     (16 * std::numeric_limits<float>::epsilon());
  const Expr is_right =
      Where(IsFinite(plain), error <= bound + relative_error * Abs(plain),
            Where(IsNan(plain), IsNan(actual), Equal(actual, plain)));
  EXPECT_EQ(Eval<int64_t>(Sum(Where(is_right, 0, 1)))->Item().value(), 0);
}

constexpr float kInfinity = std::numeric_limits<float>::infinity();

class Winograd : public testing::TestWithParam<std::string> {
 protected:
  int64_t OneOf(std::initializer_list<int64_t> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  Tensor<> Whole(const Shape& shape, int64_t low = -2, int64_t high = 3) {
    return Eval(AsType(RandomIntegers(low, high, shape, DType::kI32, cpu_,
                                      random_()),
                       DType::kF32))
        .value();
  }
  Tensor<> Normal(const Shape& shape) {
    return Eval(RandomNormal(shape, DType::kF32, cpu_, random_())).value();
  }
  // True with that probability.
  Expr Some(const Shape& shape, double share) {
    return RandomUniform(shape, DType::kF32, cpu_, random_()) < share;
  }
  // Replaces a share of the elements, or of what `varying` broadcasts to.
  Expr With(double value, double share, const Expr& x, const Shape& varying) {
    return Where(Some(varying, share), value, x);
  }
  Expr With(double value, double share, const Expr& x) {
    return With(value, share, x, x.shape());
  }

  const Device cpu_ =
      OpenCpuDevice({.num_threads = 3, .simd_target = GetParam()}).value();
  std::mt19937_64 random_{1};
};

TEST_P(Winograd, SumsSmallIntegersExactly) {
  for (int i = 0; i < 40; ++i) {
    const int64_t width = OneOf({3, 14, 15, 67});
    const int64_t height = width == 3    ? 140
                           : width == 67 ? OneOf({4, 9})
                                         : OneOf({14, 23});
    const int64_t groups = OneOf({1, 1, 2});
    const int64_t filters = groups == 1 ? OneOf({61, 64, 192}) : 128;
    const int64_t channels = OneOf({32, 37, 70});
    const Tensor<> x = Whole({OneOf({1, 3}), groups * channels, height, width});
    const Tensor<> w = Whole({filters, channels, 3, 3});
    const ConvOptions options{
        .bias = Whole(filters),
        .padding = {OneOf({0, 1, 7}), OneOf({0, 1, 4})},
        .padding_after = {OneOf({0, 1, 22}), OneOf({0, 1, 70})},
        .groups = groups};
    const Tensor<> expected =
        Eval(AsType(Conv(Wide(x), Wide(w), options), DType::kF32)).value();
    EXPECT_THAT(Planned(x, w, options), TensorEq(expected)) << i;
    EXPECT_THAT(Conv(x, w, options), TensorEq(expected)) << i;
  }
}

TEST_P(Winograd, IsAsAccurateAsASum) {
  for (const int channels : {32, 512}) {
    const Tensor<> x = Eval(Relu(Normal({1, channels, 14, 14}))).value();
    const Tensor<> w = Normal({64, channels, 3, 3});
    const Expr error = Abs(Wide(Planned(x, w)) - Conv(Wide(x), Wide(w)));
    const Expr magnitudes = Conv(Wide(x), Abs(Wide(w)));
    EXPECT_LT(Eval<double>(Max(error / magnitudes))->Item().value(),
              2 * std::numeric_limits<float>::epsilon());
  }
}

TEST_P(Winograd, RoundsUnlikeThePlainSum) {
  const Tensor<> x = Normal({1, 32, 14, 14});
  const Tensor<> w = Normal({64, 32, 3, 3});
  EXPECT_THAT(Planned(x, w, {.padding = 1}),
              testing::Not(TensorEq(Plain(x, w))));
}

// Plain sums are slower, and give themselves away by their bits.
TEST_P(Winograd, KeepsToItsMethodOnOrdinaryData) {
  const Tensor<> x = Eval(Relu(Normal({1, 64, 28, 28}))).value();
  const Tensor<> w = Eval(With(0, 0.5, Normal({64, 64, 3, 3}))).value();
  const Expr same = Equal(Planned(x, w, {.padding = 1}), Plain(x, w));
  const Expr plain_pixels = All(Slice(same, {kAll, Range(0, 8)}), 1);
  EXPECT_LE(Eval<int64_t>(Sum(Where(plain_pixels, 1, 0)))->Item().value(), 8);
}

TEST_P(Winograd, RunsItsEpilogueInPlace) {
  const Tensor<> x = Whole({2, 32, 19, 70});
  const Tensor<> w = Whole({64, 32, 3, 3});
  Tensor<> out = Whole({2, 64, 17, 68});
  const Tensor<> expected = Eval(Relu(Conv(Wide(x), Wide(w)) + out)).value();
  ASSERT_TRUE(Assign(out, Relu(Conv(x, w) + out)).ok());
  EXPECT_THAT(Wide(out), TensorEq(expected));
}

TEST_P(Winograd, GivesThePlainSumsInfinitiesAndNaNs) {
  for (const float value : {kInfinity, -kInfinity, std::nanf("")}) {
    SCOPED_TRACE(value);
    const Tensor<> x = Normal({1, 37, 13, 15});
    const Tensor<> w = Normal({OneOf({61, 192}), 37, 3, 3});
    ExpectThePlainSum(With(value, 0.001, x), Abs(w));
    ExpectThePlainSum(With(value, 0.001, x), With(0, 0.1, w));
    ExpectThePlainSum(Abs(x), With(value, 0.001, w));
  }
}

TEST_P(Winograd, OverflowsOnlyWhereThePlainSumDoes) {
  const Tensor<> x = Normal({1, 32, 13, 15});
  const Tensor<> w = Normal({64, 32, 3, 3});
  ExpectThePlainSum(Tanh(x) * 3e38, w * 1e-30);
  ExpectThePlainSum(x * 1e-30, Tanh(w) * 3e38);
  ExpectThePlainSum(Abs(x) * 1e18, Abs(w) * 1e18);
}

TEST_P(Winograd, LetsNoHugePixelThroughAWeightOfZero) {
  for (const double huge : {1e3, 1e4, -1e6, 1e12, 1e30, -3e38}) {
    SCOPED_TRACE(huge);
    const Tensor<> x = Normal({1, 32, 13, 15});
    const Expr w = With(0, 0.4, Normal({64, 32, 3, 3}) / 32, {64, 1, 3, 3});
    ExpectThePlainSum(With(huge, 0.001, x), w);
    ExpectThePlainSum(With(huge, 0.3, x, {15}), w);
    ExpectThePlainSum(With(huge, 0.001, x * 0), w);
    // In every channel, under filters that take differences between channels.
    const Expr half = Slice(w, {kAll, Range(0, 16)});
    ExpectThePlainSum(With(huge, 0.02, x, {13, 15}), Concat({half, -half}, 1));
  }
}

TEST_P(Winograd, LetsNoHugeWeightThroughAPixelOfZero) {
  // A result that a huge weight rightly makes huge may lose a few digits.
  for (const double huge : {1e7, -1e12, 1e30}) {
    SCOPED_TRACE(huge);
    ExpectThePlainSum(Relu(Normal({1, 32, 13, 15})),
                      With(huge, 0.002, Normal({64, 32, 3, 3})),
                      /*relative_error=*/1e-4);
  }
}

TEST_P(Winograd, DependsOnNothingButTheImageAndTheWeights) {
  const Device modest = OpenCpuDevice({.num_threads = 1,
                                       .packed_weight_bytes = 0,
                                       .simd_target = GetParam()})
                            .value();
  for (const int64_t side : {6, 12, 15}) {
    const Tensor<> batch =
        Eval(With(1e9, 0.0002, Normal({16, 80, side, side}))).value();
    const Tensor<> x = Eval(Slice(batch, {Range(5, 6)})).value();
    const Tensor<> w =
        Eval(With(1e9, 0.0001, Normal({side == 6 ? 128 : 384, 40, 3, 3})))
            .value();
    const ConvOptions options{.padding = 1, .groups = 2};
    const Tensor<> alone = Planned(x, w, options);
    EXPECT_THAT(Conv(x, w, options), TensorBitsEq(alone));
    const Tensor<> together = Eval(Conv(batch, w, options)).value();
    EXPECT_THAT(Slice(together, {Range(5, 6)}), TensorBitsEq(alone));
    EXPECT_THAT(Planned(x.To(modest).value(), w.To(modest).value(), options)
                    .To(cpu_)
                    .value(),
                TensorBitsEq(alone));
  }
}

// ONNX's ConvInteger counts on this.
TEST_P(Winograd, LeavesFewChannelsExactToTheLastBit) {
  const Tensor<> x = Whole({1, 28, 30, 30}, 250, 256);
  const Tensor<> w = Whole({64, 28, 3, 3}, 250, 256);
  EXPECT_THAT(Wide(Planned(x, w)), TensorEq(Conv(Wide(x), Wide(w))));
}

INSTANTIATE_TEST_SUITE_P(, Winograd, testing::ValuesIn(PlainSimdTargets()),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace strida
