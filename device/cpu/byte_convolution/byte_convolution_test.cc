// Seeded convolutions of bytes against a plain sum, on each SIMD target.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"
#include "strida/tensor/testing/matchers.h"

namespace strida {
namespace {

using enum DType;

struct Axis {
  int64_t output() const {
    return (before + input + after - (window - 1) * dilation - 1) / stride + 1;
  }
  // Where a tap of an output reads, or -1 in the padding.
  int64_t Source(int64_t at, int64_t tap) const {
    const int64_t source = at * stride + tap * dilation - before;
    return source >= 0 && source < input ? source : -1;
  }

  int64_t input = 1, window = 1, stride = 1, dilation = 1;
  int64_t before = 0, after = 0;
};

struct Layer {
  // `dims`, and then a number for each axis.
  template <typename Field>
  Dims Along(Field field, Dims dims = {}) const {
    for (const Axis& axis : axes) dims.push_back(std::invoke(field, axis));
    return dims;
  }
  Shape input_shape() const {
    return Along(&Axis::input, {batch, groups * channels});
  }
  Shape weights_shape() const {
    return Along(&Axis::window, {groups * filters, channels});
  }
  Shape output_shape() const {
    return Along(&Axis::output, {batch, groups * filters});
  }
  ConvOptions options() const {
    return {.stride = Along(&Axis::stride),
            .padding = Along(&Axis::before),
            .padding_after = Along(&Axis::after),
            .dilation = Along(&Axis::dilation),
            .groups = groups};
  }

  int64_t batch = 1, groups = 1, channels = 1, filters = 1;
  std::vector<Axis> axes;
};

// For each output pixel and then each tap, the input pixel, or -1.
std::vector<int64_t> Sources(const Layer& layer) {
  std::array<Axis, 3> axes;
  std::ranges::copy(layer.axes, axes.begin());
  const auto [z, y, x] = axes;
  std::vector<int64_t> sources;
  for (int64_t at = 0; at < z.output() * y.output() * x.output(); ++at) {
    for (int64_t tap = 0; tap < z.window * y.window * x.window; ++tap) {
      const int64_t k =
          z.Source(at / x.output() / y.output(), tap / x.window / y.window);
      const int64_t j =
          y.Source(at / x.output() % y.output(), tap / x.window % y.window);
      const int64_t i = x.Source(at % x.output(), tap % x.window);
      sources.push_back(
          k < 0 || j < 0 || i < 0 ? -1 : (k * y.input + j) * x.input + i);
    }
  }
  return sources;
}

std::vector<int32_t> PlainSums(const Layer& layer,
                               const std::vector<int32_t>& x,
                               const std::vector<int32_t>& w) {
  const std::vector<int64_t> sources = Sources(layer);
  const int64_t volume = Shape(layer.Along(&Axis::input)).num_elements();
  const int64_t taps = Shape(layer.Along(&Axis::window)).num_elements();
  std::vector<int32_t> sums;
  for (int64_t plane = 0; plane < layer.batch * layer.groups * layer.filters;
       ++plane) {
    const int32_t* group = &x[plane / layer.filters * layer.channels * volume];
    const int32_t* filter =
        &w[plane % (layer.groups * layer.filters) * layer.channels * taps];
    for (size_t first = 0; first < sources.size(); first += taps) {
      int64_t sum = 0;
      for (int64_t tap = 0; tap < taps; ++tap) {
        const int64_t source = sources[first + tap];
        for (int64_t c = 0; source >= 0 && c < layer.channels; ++c) {
          sum += int64_t{group[c * volume + source]} * filter[c * taps + tap];
        }
      }
      sums.push_back(static_cast<int32_t>(sum));
    }
  }
  return sums;
}

class ByteConvolution : public testing::TestWithParam<std::string> {
 protected:
  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  void Open(int threads) {
    cpu_ = OpenCpuDevice({.num_threads = threads, .simd_target = GetParam()})
               .value();
  }

  Expr Bytes(const Shape& shape, DType dtype) {
    std::vector<uint8_t> bytes(shape.num_elements());
    for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random_());
    return Eval(Reinterpret(AsArray(bytes, shape, cpu_), dtype));
  }

  // Any bytes, widened, and perhaps less any zero points of `zero_shape`.
  Expr Centered(const Shape& shape, const Shape& zero_shape) {
    const DType dtype = OneOf({kI8, kU8});
    const Expr wide = AsType(Bytes(shape, dtype), kI32);
    return OneOf({false, true}) ? wide
                                : wide - AsType(Bytes(zero_shape, dtype), kI32);
  }

  void ExpectPlainSums(const Layer& layer, const Expr& x, const Expr& w) {
    SCOPED_TRACE(absl::StrCat(x.shape(), " by ", w.shape()));
    const Shape shape = layer.output_shape();
    const Expr expected =
        AsArray(PlainSums(layer, Eval<int32_t>(x)->ToVector().value(),
                          Eval<int32_t>(w)->ToVector().value()),
                shape, cpu_);
    const Expr sums = Conv(x, w, layer.options());
    const Plan plan = Compile({}, {sums}).value();
    ASSERT_THAT(plan.kernels().back().description,
                testing::ContainsRegex("^conv.*[iu]8"));
    EXPECT_THAT(plan.Run({}).value()[0], TensorEq(expected));

    // An epilogue whose input repeats along any of the axes.
    Dims dims = shape.dims();
    for (int64_t& extent : dims) extent = OneOf<int64_t>({1, extent, extent});
    const Expr other = AsType(Bytes(dims, kI8), kF32);
    const auto finish = [&](const Expr& y) {
      return AsType(Round(AsType(y, kF32) * 0.001 + other), kI8);
    };
    EXPECT_THAT(finish(sums), TensorEq(finish(expected)));
  }

  void ExpectPlainSums(const Layer& layer) {
    Dims zeros(layer.axes.size() + 2, 1);
    zeros[0] = OneOf<int64_t>({1, layer.groups * layer.filters});
    const Expr x = Centered(layer.input_shape(), {});
    ExpectPlainSums(layer, x, Centered(layer.weights_shape(), zeros));
  }

  Device cpu_;
  std::mt19937_64 random_{1};
};

TEST_P(ByteConvolution, TakesAnyWindow) {
  for (int i = 0; i < 240; ++i) {
    if (i % 80 == 0) Open(1 + i / 80);
    Layer layer{.batch = OneOf({1, 1, 2}),
                .groups = OneOf({1, 1, 3}),
                .channels = OneOf({1, 1, 2, 3, 4, 9}),
                .filters = OneOf({1, 2, 3, 4, 8, 11})};
    const int rank = OneOf({1, 2, 2, 3});
    const bool is_pointwise = i % 8 == 0;
    while (layer.axes.size() < rank) {
      Axis axis{.input = rank == 3 ? OneOf({1, 4, 7})
                         : layer.axes.size() + 1 == rank
                             ? OneOf({1, 7, 16, 33, 70})
                             : OneOf({1, 5, 14})};
      if (!is_pointwise) {
        axis = {axis.input,          OneOf({1, 2, 3, 5}), OneOf({1, 1, 2, 3}),
                OneOf({1, 1, 2, 4}), OneOf({0, 1, 1, 6}), OneOf({0, 1, 3})};
      }
      if (axis.before + axis.input + axis.after >
          (axis.window - 1) * axis.dilation)
        layer.axes.push_back(axis);
    }
    ExpectPlainSums(layer);
  }
}

TEST_P(ByteConvolution, TakesLayersOfSeveralTilesAndPasses) {
  const auto same = [](int64_t input, int64_t window, int64_t stride = 1) {
    return Axis{input, window, stride, 1, window / 2, window / 2};
  };
  const Layer layers[] = {
      {.channels = 3, .filters = 16, .axes = {same(45, 7, 2), same(131, 7, 2)}},
      {.channels = 64, .filters = 24, .axes = {same(14, 3), same(14, 3)}},
      {.channels = 530, .filters = 20, .axes = {same(7, 3), same(7, 3)}},
      {.channels = 9300, .filters = 16, .axes = {same(2, 1)}},
      {.channels = 200, .filters = 8, .axes = {same(25, 1), same(25, 1)}},
      {.channels = 2, .filters = 5, .axes = {same(3, 3), same(1100, 3)}},
      {.channels = 40, .filters = 1, .axes = {same(9, 3), same(9, 3)}},
      {.groups = 150, .axes = {same(7, 3), same(7, 3)}},
      {.groups = 5, .filters = 2, .axes = {same(50, 3), same(41, 3)}},
      {.groups = 2, .axes = {same(2, 3), same(2500, 5, 2)}}};
  for (const int threads : {1, 2, 5}) {
    Open(threads);
    for (const Layer& layer : layers) ExpectPlainSums(layer);
  }
}

// Most of these run as chains, and the last few are beyond them.
TEST_P(ByteConvolution, EpiloguesGiveWhatTheyWouldAlone) {
  Open(2);
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const Expr scale = AsArray<float>({0.01F, -0.003F, 0.5F, 1e30F, kInfinity, 0,
                                     std::numeric_limits<float>::quiet_NaN()},
                                    {7, 1, 1}, cpu_);
  const Expr bias = Eval(AsType(Bytes({7, 1, 1}, kI8), kI32));
  const auto floats = [](const Expr& x) { return AsType(x, kF32); };
  for (const int64_t width : {1, 5, 16, 23, 32, 50}) {
    SCOPED_TRACE(width);
    const Expr sums =
        Conv(Centered({2, 3, 4, width}, {}), Centered({7, 3, 1, 1}, {}));
    const Tensor<> stored = Eval(sums).value();
    const Expr zero = Bytes({}, kU8);
    const Expr u8 = Bytes(sums.shape(), kU8);
    const Expr i8 = Bytes(sums.shape(), kI8);
    const Expr f32 = Eval(floats(i8) / 3);
    const auto epilogues = [&](const Expr& y) -> std::vector<Expr> {
      const Expr real = floats(y + bias) * scale;
      const Expr bytes = AsType(Round(real / 1.7) + floats(zero), kU8);
      const Expr residual = floats(AsType(u8, kI32) - AsType(zero, kI32)) * 0.3;
      return {bytes,
              AsType(real, kI8),
              AsType(Round(Relu((floats(bytes) - 9) * 0.7 + residual)), kU8),
              real * Clip(real + 3, 0, 6) - floats(i8),
              2 / (scale - real) + f32,
              bias - y - AsType(i8, kI32),
              AsType(real, kI32),
              AsType(y, kU8),
              Floor(real),
              real + Flip(f32)};
    };
    const std::vector<Expr> fused = epilogues(sums);
    const std::vector<Expr> alone = epilogues(stored);
    for (size_t i = 0; i < fused.size(); ++i) {
      EXPECT_THAT(fused[i], TensorEq(alone[i])) << i;
    }

    Tensor<> out = Eval(f32 + 0).value();
    ASSERT_TRUE(Assign(out.Mut(), floats(sums) + out).ok());
    EXPECT_THAT(out, TensorEq(floats(stored) + f32));
  }
}

TEST_P(ByteConvolution, SumsOfExtremesWrapAndNeverSaturate) {
  Open(1);
  const Layer layer{.channels = 70'000, .filters = 8, .axes = {{.input = 17}}};
  const auto full = [&](const Shape& shape, int value, DType dtype) {
    return AsType(Eval(Full(shape, value, dtype, cpu_)), kI32);
  };
  const Expr x = full(layer.input_shape(), 255, kU8);
  ExpectPlainSums(layer, x, full(layer.weights_shape(), -128, kI8));
  ExpectPlainSums(layer, x, full(layer.weights_shape(), 255, kU8));
}

INSTANTIATE_TEST_SUITE_P(Targets, ByteConvolution,
                         testing::ValuesIn(CpuSimdTargets()),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace strida
