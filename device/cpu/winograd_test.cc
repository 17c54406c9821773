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
  // For so few pixels, only a constant's terms are worth computing.
  EXPECT_THAT(Planned(x, w), testing::Not(TensorEq(Conv(x, w))));
}

TEST_P(Winograd, RunsItsEpilogueInPlace) {
  const Tensor<> x = Whole({2, 32, 19, 70});
  const Tensor<> w = Whole({64, 32, 3, 3});
  Tensor<> out = Whole({2, 64, 17, 68});
  const Tensor<> expected = Eval(Relu(Conv(Wide(x), Wide(w)) + out)).value();
  ASSERT_TRUE(Assign(out, Relu(Conv(x, w) + out)).ok());
  EXPECT_THAT(Wide(out), TensorEq(expected));
}

TEST_P(Winograd, KeepsANaNWithinItsWindows) {
  const Tensor<> w = Normal({64, 32, 3, 3});
  const Expr is_nan =
      RandomUniform({1, 32, 21, 30}, DType::kF32, cpu_, 1) < 0.001;
  const Tensor<> x =
      Eval(Where(is_nan, std::nan(""), Normal(is_nan.shape()))).value();
  EXPECT_THAT(IsNan(Planned(x, w)), TensorEq(IsNan(Conv(Wide(x), Wide(w)))));
}

TEST_P(Winograd, DependsNeitherOnThreadsNorOnRoomForWeights) {
  const Device modest = OpenCpuDevice({.num_threads = 1,
                                       .packed_weight_bytes = 0,
                                       .simd_target = GetParam()})
                            .value();
  const Tensor<> x = Normal({1, 40, 15, 15});
  const Tensor<> w = Normal({192, 40, 3, 3});
  EXPECT_THAT(
      Planned(x.To(modest).value(), w.To(modest).value()).To(cpu_).value(),
      TensorBitsEq(Planned(x, w)));
}

// ONNX's ConvInteger counts on this.
TEST_P(Winograd, LeavesFewChannelsExactToTheLastBit) {
  const Tensor<> x = Whole({1, 28, 30, 30}, 250, 256);
  const Tensor<> w = Whole({64, 28, 3, 3}, 250, 256);
  EXPECT_THAT(Wide(Planned(x, w)), TensorEq(Conv(Wide(x), Wide(w))));
}

INSTANTIATE_TEST_SUITE_P(, Winograd, testing::ValuesIn(CpuSimdTargets()),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace strida
