// Products of bytes, f16 and bf16, on both sides of the sizes at which they
// change method, against those of operands that were widened beforehand.

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <utility>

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

class NarrowProducts : public testing::TestWithParam<std::string> {
 protected:
  struct Size {
    int m, k, n;
  };

  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  Size AnySize() {
    const int m = OneOf({1, 1, 2, 5, 6, 7, 12, 13, 23, 24, 49, 110});
    const int n = OneOf({1, 3, 7, 12, 13, 48, 64, 130, 200, 321});
    return {m,
            m * n < 400 ? OneOf({1, 31, 32, 66, 1024, 4203})
                        : OneOf({1, 6, 64, 101, 770, 1030, 2101}),
            n};
  }

  Tensor<> Integers(int low, int high, const Shape& shape, DType dtype) {
    return Eval(AsType(RandomIntegers(low, high, shape, kI32, cpu_, random_()),
                       dtype))
        .value();
  }

  // Any bytes, or floats so small that every order of summation is exact.
  TensorView<> Matrix(int rows, int columns, DType dtype) {
    const auto values = [&](int down, int across) {
      const int most = IsInteger(dtype) ? 128 : 9;
      return Integers(-most, most, {down, across}, dtype).View();
    };
    switch (random_() % 6) {
      case 0:
        return values(rows, 2 * columns).Slice({kAll, Range(0, {}, 2)}).value();
      case 1:
        return values(columns, rows + 4)
            .Slice({kAll, Range(1, rows + 1)})
            ->Transpose();
      case 2:
      case 3:
        return values(columns, rows).Transpose();
      default:
        return values(rows, columns);
    }
  }

  // Checks `product` of `a` and `b` as they are, with `b` constant or
  // prepacked, and into a transposed output that is also an input.
  template <typename Product>
  void ExpectEveryWay(const TensorView<>& a, const TensorView<>& b,
                      Product product, const Tensor<>& expected) {
    EXPECT_THAT(product(a, b), TensorEq(expected));
    EXPECT_THAT(product(a, Prepack(b)), TensorEq(expected));

    const Tensor<> bias = Integers(-9, 9, expected.shape()[1], kF32);
    const Expr left = Placeholder(a.shape(), a.dtype(), cpu_);
    const Plan plan =
        Compile({left}, {AsType(product(left, b), kF32) + bias}).value();
    EXPECT_THAT(plan.Run({a}).value()[0],
                TensorEq(AsType(expected, kF32) + bias));

    Tensor<> out = Eval(Transpose(expected)).value();
    const TensorMut<> columns = out.Mut().Transpose();
    ASSERT_TRUE(Assign(columns, product(a, b) + columns).ok());
    EXPECT_THAT(columns, TensorEq(expected + expected));
  }

  const Device cpu_ =
      OpenCpuDevice({.num_threads = 3, .simd_target = GetParam()}).value();
  std::mt19937_64 random_{1};
};

TEST_P(NarrowProducts, BytesEqualWords) {
  for (int i = 0; i < 120; ++i) {
    const auto [m, k, n] = AnySize();
    const TensorView<> a = Matrix(m, k, OneOf({kI8, kU8}));
    const TensorView<> b = Matrix(k, n, OneOf({kI8, kU8}));
    const auto zero_point = [&](const Shape& line) {
      const int most = OneOf({256, 1 << 30});
      const Shape shape = OneOf({line, Shape({1, 1})});
      return [zero = Integers(-most, most, shape, kI32).View(),
              is_there = OneOf({false, true})](const Expr& x) {
        return is_there ? AsType(x, kI32) - zero : AsType(x, kI32);
      };
    };
    const auto left = zero_point({m, 1});
    const auto right = zero_point({1, n});
    SCOPED_TRACE(absl::StrCat("case ", i, ": ", a.dtype(), " by ", b.dtype(),
                              " ", m, "x", k, "x", n));
    ExpectEveryWay(
        a, b,
        [&](const Expr& x, const Expr& y) { return MatMul(left(x), right(y)); },
        Eval(MatMul(Eval(left(a)), Eval(right(b)))).value());
  }
}

// Two such terms would saturate 16 bits, and all of them wrap 32.
TEST_P(NarrowProducts, ExtremeBytesWrap) {
  constexpr int kDepth = 70'000;
  constexpr auto kSum = static_cast<int32_t>(int64_t{255} * -128 * kDepth);
  for (const int m : {1, 13}) {
    const Tensor<> a = Eval(Full({m, kDepth}, 255, kU8, cpu_)).value();
    const Tensor<> b = Eval(Full({16, kDepth}, -128, kI8, cpu_)).value();
    EXPECT_THAT(MatMul(AsType(a, kI32), AsType(Transpose(b), kI32)),
                TensorEq(Full({m, 16}, kSum, kI32, cpu_)));
  }
}

TEST_P(NarrowProducts, OneZeroPointReachesEveryShapeOfTile) {
  for (const int m : {24, 49, 101}) {
    for (const int n : {20, 32, 128, 187, 448}) {
      const Expr a =
          AsType(Integers(0, 256, {m, 90}, OneOf({kI8, kU8})), kI32) - 77;
      const Expr b = AsType(Integers(0, 256, {90, n}, kI8), kI32);
      EXPECT_THAT(MatMul(a, b), TensorEq(MatMul(Eval(a), Eval(b))))
          << m << "x" << n;
    }
  }
}

TEST_P(NarrowProducts, EachMatrixOfABatchHasItsOwnZeroPoints) {
  for (const int m : {2, 30}) {
    const Expr a = AsType(Integers(0, 256, {3, m, 70}, kU8), kI32) -
                   Integers(0, 256, {3, m, 1}, kI32);
    const Expr b = AsType(Integers(0, 256, {3, 70, 90}, kU8), kI32) -
                   Integers(0, 256, {3, 1, 90}, kI32);
    EXPECT_THAT(MatMul(a, b), TensorEq(MatMul(Eval(a), Eval(b))));
  }
}

TEST_P(NarrowProducts, HalvesEqualFloats) {
  using Pair = std::pair<DType, DType>;
  for (int i = 0; i < 120; ++i) {
    const auto [m, k, n] = AnySize();
    const auto [a_dtype, b_dtype] = OneOf<Pair>({{kF32, kBF16},
                                                 {kF32, kF16},
                                                 {kBF16, kBF16},
                                                 {kF16, kF16},
                                                 {kBF16, kF32},
                                                 {kF16, kBF16}});
    const TensorView<> a = Matrix(m, k, a_dtype);
    const TensorView<> b = Matrix(k, n, b_dtype);
    SCOPED_TRACE(absl::StrCat("case ", i, ": ", a_dtype, " by ", b_dtype, " ",
                              m, "x", k, "x", n));
    ExpectEveryWay(
        a, b,
        [](const Expr& x, const Expr& y) {
          return MatMul(AsType(x, kF32), AsType(y, kF32));
        },
        Eval(MatMul(Eval(AsType(a, kF32)), Eval(AsType(b, kF32)))).value());
  }
}

// With an odd k, a row's last pair has room for its neighbour's first element.
TEST_P(NarrowProducts, InfinitiesStayInTheirRowsAndColumns) {
  for (const DType dtype : {kF16, kBF16}) {
    for (const int m : {2, 14}) {
      const auto spoiled = [&](int rows) {
        Tensor<> x = Integers(1, 3, {rows, 67}, dtype);
        EXPECT_TRUE(
            Assign(x.Mut().Slice({1, 0}), Full({}, INFINITY, dtype, cpu_))
                .ok());
        return x;
      };
      const Tensor<> a = spoiled(m);
      const Tensor<> b = spoiled(140);
      const Expr expected = AsType(
          MatMul(Eval(AsType(a, kF32)), Eval(AsType(Transpose(b), kF32))),
          dtype);
      EXPECT_THAT(MatMul(a, Transpose(b)), TensorEq(expected));
      EXPECT_THAT(MatMul(a, Prepack(Transpose(b))), TensorEq(expected));
    }
  }
}

TEST_P(NarrowProducts, RoundingIsTheSameForAnyThreadsAndInAPlan) {
  const Device alone =
      OpenCpuDevice({.num_threads = 1, .simd_target = GetParam()}).value();
  for (int i = 0; i < 24; ++i) {
    const int m = OneOf({1, 4, 9, 50});
    const DType b_dtype = OneOf({kF32, kF16, kBF16});
    const DType a_dtype = OneOf({kF32, b_dtype});
    const int layout = i % 3;
    const auto product = [&](const Device& device, bool in_plan) {
      const auto normal = [&](const Shape& shape, DType dtype) {
        return Eval(AsType(RandomNormal(shape, kF32, device, i), dtype));
      };
      const Tensor<> a = normal({m, 900}, a_dtype).value();
      Expr b = layout == 0 ? Transpose(normal({330, 900}, b_dtype))
                           : Expr(normal({900, 330}, b_dtype));
      b = AsType(layout == 1 ? Prepack(b) : b, kF32);
      if (!in_plan) return Eval(MatMul(AsType(a, kF32), b)).value();
      const Expr left = Placeholder(a.shape(), a_dtype, device);
      return std::move(Compile({left}, {MatMul(AsType(left, kF32), b)})
                           ->Run({a})
                           .value()[0]);
    };
    const Tensor<> expected = product(alone, false);
    EXPECT_THAT(product(cpu_, false), TensorEq(expected)) << i;
    EXPECT_THAT(product(cpu_, true), TensorEq(expected)) << i;
  }
}

INSTANTIATE_TEST_SUITE_P(, NarrowProducts, testing::ValuesIn(CpuSimdTargets()),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace strida
