// The functions of products.h and norms.h. Figures are NumPy's.

#include <cmath>
#include <complex>
#include <cstdint>
#include <iterator>
#include <limits>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/tensor/linalg/norms.h"
#include "strida/tensor/linalg/products.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida {
namespace {

using linalg::MatrixNorm;
using linalg::MatrixOrder;
using linalg::MatrixPower;
using linalg::VectorNorm;
using ::testing::HasSubstr;
using enum DType;

constexpr double kInf = std::numeric_limits<double>::infinity();

template <typename T>
Expr Of(const std::vector<T>& values, const Shape& shape = -1) {
  return Reshape(AsArray(values, std::ssize(values), TestDevice()), shape);
}

auto Near(double value, double relative = 1e-6) {
  return ::testing::ResultOf(
      [](const Expr& x) { return AsType(x, kF64); },
      TensorNear<double>({value}, {}, {.relative = relative}));
}

TEST(ProductsTest, CrossBroadcastsTheOtherAxes) {
  const Expr a = Of<int32_t>({1, 2, 3, 0, 1, 0}, {2, 3});
  const Expr b = Of<int32_t>({4, 5, 6});
  EXPECT_THAT(linalg::Cross(a, b),
              TensorEq<int32_t>({-3, 6, -3, 6, 0, -4}, {2, 3}));
  EXPECT_THAT(linalg::Cross(Transpose(a), b, 0),
              TensorEq<int32_t>({-3, 6, 6, 0, -3, -4}, {3, 2}));
  EXPECT_THAT(ErrorOf(linalg::Cross(a, Of<int32_t>({1}))),
              HasSubstr("Cross: axis -1 of i32[2,3] and i32[1] does not hold"));
}

TEST(ProductsTest, DiagonalsAreOfTheLastTwoAxes) {
  const Expr x = Counting<int8_t>({2, 2, 3});
  EXPECT_THAT(linalg::Diagonal(x, 1), TensorEq<int8_t>({1, 5, 7, 11}, {2, 2}));
  EXPECT_THAT(linalg::Trace(x), TensorEq<int64_t>({4, 16}));
  EXPECT_THAT(linalg::Trace(x, 3, kF32), TensorEq<float>({0, 0}));
}

TEST(ProductsTest, OuterTakesVectors) {
  EXPECT_THAT(linalg::Outer(Of<float>({1, 2}), Of<int8_t>({3, 4, 5})),
              TensorEq<float>({3, 4, 5, 6, 8, 10}, {2, 3}));
  EXPECT_THAT(ErrorOf(linalg::Outer(Counting({2, 2}), Counting({2}))),
              HasSubstr("not both vectors"));
}

TEST(ProductsTest, MatrixPowerTakesAnyExponent) {
  const Expr fibonacci = Of<int64_t>({1, 1, 1, 0}, {2, 2});
  EXPECT_THAT(Slice(MatrixPower(fibonacci, 90), {0, 1}),
              TensorEq<int64_t>({2880067194370816120}, {}));
  EXPECT_THAT(MatrixPower(fibonacci, 0),
              TensorEq<int64_t>({1, 0, 0, 1}, {2, 2}));
  EXPECT_THAT(MatrixPower(fibonacci, -5),
              TensorEq<double>({-3, 5, 5, -8}, {2, 2}));
  EXPECT_THAT(MatrixPower(Of<float>({0, 1, 1, 0}, {2, 2}),
                          std::numeric_limits<int64_t>::min()),
              TensorEq<float>({1, 0, 0, 1}, {2, 2}));
  EXPECT_THAT(ErrorOf(MatrixPower(Counting({2, 3}), 1)), HasSubstr("square"));
}

TEST(NormsTest, VectorNormHasEveryOrder) {
  const Expr z = Of<std::complex<float>>({{3, 4}, {0, -1}, {-2, 0}});
  const double expected[][2] = {{2, 5.477225575051661},
                                {1, 8},
                                {0, 3},
                                {3, 5.117229946912048},
                                {0.5, 21.625118400082528},
                                {-1, 10. / 17},
                                {-2, 0.8804509063256238},
                                {kInf, 5},
                                {-kInf, 1}};
  for (const auto& [order, norm] : expected) {
    EXPECT_THAT(VectorNorm(z, {.order = order}), Near(norm)) << order;
  }
}

TEST(NormsTest, VectorNormTakesAxes) {
  const Expr x = Of<int8_t>({3, -4, -128, 0}, {2, 2});
  EXPECT_THAT(VectorNorm(x, {.axes = 1, .keepdims = true}),
              TensorEq<double>({5, 128}, {2, 1}));
  EXPECT_THAT(VectorNorm(x, {.axes = std::vector<int>()}),
              TensorEq<double>({3, 4, 128, 0}, {2, 2}));
  const Expr empty = Zeros({2, 0}, kF32, TestDevice());
  EXPECT_THAT(VectorNorm(empty, {.axes = 1}), TensorEq<float>({0, 0}));
  EXPECT_THAT(ErrorOf(VectorNorm(empty, {.order = -kInf})), HasSubstr("empty"));
}

TEST(NormsTest, OnlyTheResultMayOverflowOrUnderflow) {
  const Expr x = Of<double>({3, -4});
  for (const auto& [dtype, size] : {std::pair{kF32, 6e37},
                                    {kF32, 1e-37},
                                    {kC64, 1e30},
                                    {kF64, 3e307},
                                    {kF64, 1e-307}}) {
    const Expr scaled = AsType(x * size, dtype);
    EXPECT_THAT(VectorNorm(scaled), Near(5 * size)) << size;
    EXPECT_THAT(VectorNorm(scaled, {.order = 3}), Near(std::cbrt(91) * size));
    EXPECT_THAT(VectorNorm(scaled, {.order = -2}), Near(2.4 * size));
  }
  EXPECT_THAT(VectorNorm(AsType(x * 8192, kF16)), Near(40960, 0));
  EXPECT_THAT(VectorNorm(AsType(x, kF32), {.order = 500}), Near(4));
}

TEST(NormsTest, SpecialValuesPropagate) {
  const Expr x = Of<double>({0, 0, kInf, 1, std::nan(""), kInf, 0, 2}, {4, 2});
  for (const double order : {2.0, 3.0}) {
    EXPECT_THAT(VectorNorm(x, {.axes = 1, .order = order}),
                TensorEq<double>({0, kInf, std::nan(""), 2}));
  }
  EXPECT_THAT(VectorNorm(x, {.axes = 1, .order = -2}),
              TensorEq<double>({0, 1, std::nan(""), 0}));
}

TEST(NormsTest, MatrixNormHasEveryOrder) {
  using enum MatrixOrder;
  const Expr x = Of<float>({1, -2, 3, 4, 5, -7}, {2, 3});
  for (const auto& [order, norm] : {std::pair{kFrobenius, std::sqrt(104.0)},
                                    {kOne, 10},
                                    {kMinusOne, 5},
                                    {kInfinity, 16},
                                    {kMinusInfinity, 6}}) {
    EXPECT_THAT(MatrixNorm(x, order), Near(norm));
  }
  EXPECT_EQ(MatrixNorm(x, kOne, /*keepdims=*/true).shape(), Shape({1, 1}));
  if (TestDevice().name() != "cpu") {
    EXPECT_THAT(ErrorOf(Eval(MatrixNorm(x, kTwo))), HasSubstr("SvdVals"));
    return;
  }
  EXPECT_THAT(MatrixNorm(x, kTwo), Near(9.930531107812243));
  EXPECT_THAT(MatrixNorm(x, kMinusTwo), Near(2.3204637288208887));
  EXPECT_THAT(MatrixNorm(x, kNuclear), Near(12.250994836633131));
}

}  // namespace
}  // namespace strida
