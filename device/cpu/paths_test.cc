// Seeded shapes on both sides of the sizes at which the CPU's kernels change
// method. Values are small integers, so every order of summation is exact.

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/cpu/plain_targets.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"
#include "strida/tensor/testing/matchers.h"

namespace strida {
namespace {

class Paths : public testing::TestWithParam<std::string> {
 protected:
  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  Tensor<> Values(const Shape& shape, DType dtype = DType::kF32) {
    return Eval(AsType(
                    RandomIntegers(-2, 3, shape, DType::kI32, cpu_, random_()),
                    dtype))
        .value();
  }

  TensorView<> Matrix(int rows, int columns, DType dtype) {
    return OneOf({false, true})
               ? Values({rows, columns}, dtype).View()
               : Values({columns, rows}, dtype).View().Transpose();
  }

  const Device cpu_ =
      OpenCpuDevice({.num_threads = 3, .simd_target = GetParam()}).value();
  std::mt19937_64 random_{1};
};

TEST_P(Paths, ProductsEqualSumsOfProducts) {
  for (int i = 0; i < 150; ++i) {
    const int m = OneOf({1, 2, 6, 7, 8, 11, 25, 49, 130});
    const int n = OneOf({1, 4, 6, 7, 16, 24, 33, 150});
    const int k =
        m * n < 100 ? OneOf({1, 31, 32, 4100}) : OneOf({1, 9, 64, 512, 1030});
    const DType dtype = OneOf(
        {DType::kF32, DType::kF64, DType::kI32, DType::kBF16, DType::kI8});
    SCOPED_TRACE(absl::StrCat(dtype, " ", m, "x", k, "x", n));
    const TensorView<> a = Matrix(m, k, dtype);
    const TensorView<> b = Matrix(k, n, dtype);
    const Expr terms = Reshape(a, {m, k, 1}) * b;
    const Tensor<> expected = Eval(AsType(Sum(terms, 1), dtype)).value();
    EXPECT_THAT(MatMul(a, b), TensorEq(expected));

    const Expr left = Placeholder({m, k}, dtype, cpu_);
    const Plan packed = Compile({left}, {MatMul(left, b) + 1}).value();
    EXPECT_THAT(packed.Run({a}).value()[0], TensorEq(expected + 1));

    Tensor<> out = Eval(Ones({n, m}, dtype, cpu_)).value();
    const TensorMut<> columns = out.Mut().Transpose();
    ASSERT_TRUE(Assign(columns, MatMul(a, b) + columns).ok());
    EXPECT_THAT(columns, TensorEq(expected + 1));
  }
}

TEST_P(Paths, TinyProductsEqualSumsOfProducts) {
  for (int i = 0; i < 60; ++i) {
    const int batch = OneOf({1, 17, 300});
    const int m = batch == 1 ? OneOf({16, 600}) : OneOf({1, 3, 20, 70});
    const int n = OneOf({1, 2, 3, 4});
    const int k = OneOf({1, 3, 16});
    const DType dtype =
        OneOf({DType::kF32, DType::kF64, DType::kI32, DType::kI64});
    SCOPED_TRACE(absl::StrCat(dtype, " ", batch, "x", m, "x", k, "x", n));
    const Expr a = Values({batch, m, k}, dtype);
    const Expr b = OneOf({false, true})
                       ? Values({OneOf({1, batch}), k, n}, dtype)
                       : MatrixTranspose(Values({batch, n, k}, dtype));
    const Expr terms = Reshape(a, {batch, m, k, 1}) * Reshape(b, {-1, 1, k, n});
    const Tensor<> expected = Eval(AsType(Sum(terms, 2), dtype)).value();
    EXPECT_THAT(MatMul(a, b), TensorEq(expected));
    Tensor<> out = Eval(Ones({n, m, batch}, dtype, cpu_)).value();
    const TensorMut<> columns = out.Mut().Transpose();
    ASSERT_TRUE(Assign(columns, 2 * MatMul(a, b) + columns).ok());
    EXPECT_THAT(columns, TensorEq(2 * expected + 1));
  }
}

// With three spatial axes, a convolution always copies its patches.
TEST_P(Paths, DirectConvolutionEqualsCopiedPatches) {
  for (int i = 0; i < 40; ++i) {
    const int width = OneOf({7, 30, 300});
    const int height = width == 300 ? 5 : OneOf({7, 23});
    const int groups = OneOf({1, 1, 2});
    const int filters = groups * (width == 7 ? OneOf({61, 64, 192}) : 64);
    const int channels = width == 7 ? OneOf({11, 70}) : 11;
    const DType dtype = OneOf({DType::kF32, DType::kF64});
    const Tensor<> x = Values({2, groups * channels, height, width}, dtype);
    const Tensor<> w = Values({filters, channels, OneOf({2, 3}), 3}, dtype);
    const int64_t down = OneOf({1, 2});
    const int64_t along = OneOf({1, 2});
    const int64_t above = OneOf({0, 1, 4});
    const int64_t before = OneOf({0, 1, 4});
    const int64_t dilation = OneOf({1, 1, 2});
    const ConvOptions options{.bias = Values(filters, dtype),
                              .stride = {down, along},
                              .padding = {above, before},
                              .dilation = dilation,
                              .groups = groups};
    const Tensor<> expected =
        Eval(Squeeze(Conv(ExpandDims(x, 2), ExpandDims(w, 2),
                          {.bias = options.bias,
                           .stride = {1, down, along},
                           .padding = {0, above, before},
                           .dilation = dilation,
                           .groups = groups}),
                     2))
            .value();
    const Tensor<> added =
        Values(OneOf({Shape(expected.shape()[3]), expected.shape()}), dtype);
    const Expr input = Placeholder(x.shape(), dtype, cpu_);
    const Plan plan =
        Compile({input}, {Conv(input, w, options) + added}).value();
    EXPECT_THAT(plan.Run({x}).value()[0], TensorEq(expected + added)) << i;
    EXPECT_THAT(Conv(x, w, options), TensorEq(expected)) << i;
  }
  const Tensor<> signal = Values({1, 20, 700});
  const Tensor<> w = Values({64, 20, 5});
  EXPECT_THAT(Conv(signal, w, {.padding = 2}),
              TensorEq(Reshape(
                  Conv(Reshape(signal, {1, 20, 1, 1, 700}),
                       Reshape(w, {64, 20, 1, 1, 5}), {.padding = {0, 0, 2}}),
                  {1, 64, 700})));
}

TEST_P(Paths, ShortRowsEqualTheirFormulas) {
  for (const int columns : {1, 2, 3, 5, 10, 47, 48}) {
    const int rows = OneOf({8, 67, 2500});
    const Tensor<> x =
        Values({rows, columns}, OneOf({DType::kF32, DType::kF64}));
    const Tensor<> scale = Values(columns, x.dtype());
    const auto expect_near = [&](const Expr& actual, const Expr& expected) {
      EXPECT_LT(Eval<double>(AsType(Max(Abs(actual - expected)), DType::kF64))
                    ->Item()
                    .value(),
                1e-5)
          << rows << "x" << columns;
    };
    const Expr total = Sum(Exp(x), 1, /*keepdims=*/true);
    expect_near(Softmax(x + 100), Exp(x) / total);
    expect_near(LogSoftmax(x), x - Log(total));
    expect_near(
        LayerNorm(x, scale, scale),
        (x - Mean(x, 1, true)) / Sqrt(Var(x, 1, true) + 1e-5) * scale + scale);
  }
}

TEST_P(Paths, TopKEqualsTheStartOfArgSort) {
  for (int i = 0; i < 40; ++i) {
    const int length = OneOf({48, 1000, 5000});
    const int k = OneOf({1, 2, 3, length / 16});
    const Expr ties = Values({3, length});
    const Expr values =
        OneOf<Expr>({ties, 1 / ties * ties, AsType(ties * 1e10, DType::kI32),
                     CumulativeSum(Abs(ties), 1),
                     RandomNormal({3, length}, DType::kF64, cpu_, random_())});
    const int axis = OneOf({0, 1});
    const Tensor<> x = Eval(axis == 0 ? Transpose(values) : values).value();
    const bool largest = OneOf({false, true});
    const Expr order = ArgSort(x, axis, largest);
    EXPECT_THAT(TopK(x, k, axis, largest).indices,
                TensorEq(axis == 0 ? Slice(order, {Range(0, k)})
                                   : Slice(order, {kAll, Range(0, k)})))
        << "case " << i;
  }
}

TEST_P(Paths, ExtremesOfColumnsEqualThoseOfRows) {
  for (const int columns : {9, 1024, 1061}) {
    const Expr ties = Values({300, columns});
    const Expr rare = RandomUniform(ties.shape(), DType::kF32, cpu_, 1);
    for (const Expr& values :
         {Where(rare < 0.005, std::nan(""), Floor(200 * rare) + ties),
          AsType(300 * rare, DType::kI64)}) {
      const Tensor<> x = Eval(values).value();
      const Tensor<> rows = Eval(Transpose(x)).value();
      EXPECT_THAT(ArgMax(x, 0), TensorEq(ArgMax(rows, 1)));
      EXPECT_THAT(ArgMin(x, 0), TensorEq(ArgMin(rows, 1)));
    }
  }
}

// Side by side, lines are never cut into parts.
TEST_P(Paths, LongScansEqualThoseSideBySide) {
  for (const DType dtype : {DType::kF32, DType::kI64}) {
    const Tensor<> columns = Values({140'001, 2}, dtype);
    const Tensor<> rows = Eval(Transpose(columns)).value();
    const Tensor<> expected = Eval(CumulativeSum(columns, 0)).value();
    EXPECT_THAT(CumulativeSum(rows, 1), TensorEq(Transpose(expected)));
  }
}

TEST_P(Paths, SumsOfSmallIntegersDoNotOverflow) {
  for (const int64_t count : {32'767, 32'769, 70'000}) {
    EXPECT_THAT(
        Sum(Eval(Full(count, 65'535, DType::kU16, cpu_))),
        TensorEq<uint64_t>({static_cast<uint64_t>(65'535 * count)}, {}));
    EXPECT_THAT(Sum(Eval(Full(count, -32'768, DType::kI16, cpu_))),
                TensorEq<int64_t>({-32'768 * count}, {}));
  }
}

TEST_P(Paths, DepthwiseEqualsDiagonalWeights) {
  for (int i = 0; i < 60; ++i) {
    const int width = OneOf({9, 30, 113, 2100});
    const int height = width > 1000 ? 14 : OneOf({9, 40, 90});
    const DType dtype = OneOf({DType::kF32, DType::kF64, DType::kF16});
    const Tensor<> x = Values({2, 3, height, width}, dtype);
    const Tensor<> weights =
        Values({3, 1, OneOf({1, 3, 5}), OneOf({2, 3, 5})}, dtype);
    const Expr diagonal = Reshape(
        AsArray<bool>(
            {true, false, false, false, true, false, false, false, true}, 9,
            cpu_),
        {3, 3, 1, 1});
    ConvOptions options{.bias = Values(3, dtype),
                        .stride = {OneOf({1, 2, 3}), OneOf({1, 2, 3})},
                        .padding = {OneOf({0, 1, 6}), OneOf({0, 1, 6})},
                        .dilation = OneOf({1, 2})};
    const Expr dense = Conv(x, Where(diagonal, weights, 0), options);
    options.groups = 3;
    EXPECT_THAT(Conv(x, weights, options), TensorEq(dense)) << "case " << i;
  }
}

TEST_P(Paths, DepthwiseKeepsItsAccuracyInALargeWindow) {
  const Expr tenths = Full({1, 1, 259, 260}, 0.1, DType::kF32, cpu_);
  const Expr sums = Conv(tenths, Ones({1, 1, 257, 257}, DType::kF32, cpu_));
  EXPECT_EQ(sums.shape(), Shape({1, 1, 3, 4}));
  EXPECT_LT(Eval<float>(Max(Abs(sums - 6604.9)))->Item().value(), 0.05);
}

// The output has 66 MB, which is more than most caches hold.
TEST_P(Paths, OutputsThatBypassTheCacheMayBeUnaligned) {
  constexpr int kColumns = 4096 + 32;
  const Tensor<> row = Values(kColumns);
  const Tensor<> column = Values({4000, 1});
  Tensor<> out = Empty({4000, kColumns + 16}, DType::kF32, cpu_).value();
  for (const int first : {0, 1}) {
    const auto window = out.Mut().Slice({kAll, Range(first, first + kColumns)});
    ASSERT_TRUE(Assign(window, row * column + first).ok());
    EXPECT_THAT(Max(Abs(window - row * column - first)),
                TensorEq<float>({0}, {}));
  }
}

INSTANTIATE_TEST_SUITE_P(, Paths, testing::ValuesIn(PlainSimdTargets()),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace strida
