// Seeded shapes on both sides of the sizes at which the CPU's kernels change
// method. Values are small integers, so every order of summation is exact.

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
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
    const int m = OneOf({1, 2, 6, 7, 8, 25, 49, 130});
    const int n = OneOf({1, 4, 6, 7, 16, 24, 33, 150});
    const int k =
        m * n < 100 ? OneOf({1, 31, 32, 4100}) : OneOf({1, 9, 64, 515});
    const DType dtype =
        OneOf({DType::kF32, DType::kF64, DType::kI32, DType::kBF16});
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

INSTANTIATE_TEST_SUITE_P(, Paths, testing::ValuesIn(CpuSimdTargets()),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace strida
