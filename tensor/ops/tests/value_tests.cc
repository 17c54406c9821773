// The results that docs/numpy.md defines, and the edges of each family.

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/ops/tests/ops_test.h"
#include "strida/tensor/testing/matchers.h"

namespace strida {
namespace {

using enum DType;
using C64 = std::complex<float>;
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInf = std::numeric_limits<float>::infinity();

TEST_P(OpsTest, IntegerDivisionIsDefinedEverywhere) {
  const Expr x = Of<int32_t>({7, -7, 7, -7, 5, INT32_MIN});
  const Expr y = Of<int32_t>({2, 2, -2, -2, 0, -1});
  EXPECT_THAT(FloorDivide(x, y),
              TensorEq<int32_t>({3, -4, -4, 3, 0, INT32_MIN}));
  EXPECT_THAT(x % y, TensorEq<int32_t>({1, 1, -1, -1, 0, 0}));
  EXPECT_THAT(Fmod(x, y), TensorEq<int32_t>({1, -1, 1, -1, 0, 0}));
  EXPECT_THAT(x / y, TensorEq<double>({3.5, -3.5, -3.5, 3.5, kInf, 0x1p31}));
  EXPECT_THAT(Pow(Of<int8_t>({2, 1, -1, 0}), -3),
              TensorEq<int8_t>({0, 1, -1, 0}));
}

TEST_P(OpsTest, FloatFloorDivisionIsPythons) {
  const Expr x = Of<float>({1, -1, 6, -0.0F, 1, 1});
  const Expr y = Of<float>({0.1F, 3, -3, 2, -kInf, 4});
  EXPECT_THAT(FloorDivide(x, y),
              TensorBitsEq(Of<float>({9, -1, -2, -0.0F, -1, 0})));
  EXPECT_THAT(
      x % y,
      TensorBitsEq(Of<float>({std::fmod(1.0F, 0.1F), 2, -0.0F, 0, -kInf, 1})));
}

TEST_P(OpsTest, ShiftsAndCastsAreDefinedEverywhere) {
  const Expr count = Of<int8_t>({1, 8, -1});
  EXPECT_THAT(BitwiseLeftShift(-3, count), TensorEq<int8_t>({-6, 0, 0}));
  EXPECT_THAT(BitwiseRightShift(-4, count), TensorEq<int8_t>({-2, -1, -1}));
  EXPECT_THAT(AsType(Of<float>({kNan, -kInf, 300, -1.9F}), kI8),
              TensorEq<int8_t>({0, -128, 127, -1}));
  EXPECT_THAT(Reinterpret(Of<float>({1}), kU32),
              TensorEq<uint32_t>({0x3f800000}));
}

TEST_P(OpsTest, IntegersCompareExactly) {
  const Expr x = Of<int64_t>({-1, INT64_MAX, INT64_MAX});
  const Expr y = Of<uint64_t>({UINT64_MAX, uint64_t{1} << 63, INT64_MAX});
  EXPECT_THAT(x == y, TensorEq<bool>({false, false, true}));
  EXPECT_THAT(x < y, TensorEq<bool>({true, true, false}));
  EXPECT_THAT(y <= x, TensorEq<bool>({false, false, true}));
  EXPECT_THAT(SearchSorted(Sort(y), x), TensorEq<int64_t>({0, 0, 0}));
  EXPECT_THAT(IsIn(x, y), TensorEq<bool>({false, true, true}));
  const Expr bytes = Of<uint8_t>({0, 255});
  EXPECT_THAT(bytes < 256, TensorEq<bool>({true, true}));
  EXPECT_THAT(-1 >= bytes, TensorEq<bool>({false, false}));
  EXPECT_THAT(bytes != -1, TensorEq<bool>({true, true}));
}

TEST_P(OpsTest, ClipKeepsTheDType) {
  const Expr x = Of<uint8_t>({0, 100, 255});
  EXPECT_THAT(Clip(x, -5, 1000), TensorEq(x));
  EXPECT_THAT(Clip(x, Of<int64_t>({7, -300, 300})),
              TensorEq<uint8_t>({7, 100, 255}));
  EXPECT_THAT(Clip(Of<float>({kNan, -3, 3}), {}, 0.5),
              TensorEq<float>({kNan, -3, 0.5}));
}

TEST_P(OpsTest, NarrowFloatsRoundEachResultButAccumulateWide) {
  const Expr big = Full(1, 2048, kF16, device_);
  EXPECT_THAT(big + 1 + 1, TensorEq(big));
  const Expr ones = Ones(5000, kF16, device_);
  EXPECT_THAT(Sum(ones), TensorEq<Half>({Half(5000)}, {}));
  EXPECT_THAT(MatMul(ones, ones), TensorEq<Half>({Half(5000)}, {}));
  EXPECT_THAT(Mean(ones * 100), TensorEq<Half>({Half(100)}, {}));
  EXPECT_THAT(Sum(Full(5000, 255, kU8, device_)),
              TensorEq<uint64_t>({1275000}, {}));
}

TEST_P(OpsTest, AProductOfWidenedOperandsIsNotRounded) {
  const Expr x = AsType(Full({2, 2}, 2049, kF32, device_), kF16);
  const Expr wide = AsType(x, kF32);
  const auto expected = TensorEq(Full({2, 2}, 2 * 2048 * 2048, kF32, device_));
  EXPECT_THAT(MatMul(wide, wide), expected);
  EXPECT_THAT(MatMul(wide, AsType(x, kBF16)), expected);
}

TEST_P(OpsTest, StorageOnlyDTypesMove) {
  for (const DType dtype : {kF8E4M3FN, kF4E2M1, kI4, kC32}) {
    SCOPED_TRACE(dtype);
    const Expr x = AsType(Of<float>({1, 2, 3, 4}, {2, 2}), dtype);
    const Expr moved = Pad(Concat({Take(x, 1, 0), Diagonal(Triu(Flip(x)))}),
                           {{0, 1}}, {.value = 6});
    EXPECT_EQ(moved.dtype(), dtype);
    EXPECT_THAT(AsType(moved, kF32), TensorEq<float>({3, 4, 4, 1, 6}));
  }
}

TEST_P(OpsTest, LogAddExpAndCloseness) {
  EXPECT_THAT(LogAddExp(Of<float>({1000, -kInf, kInf, 0, kNan}),
                        Of<float>({1000, -kInf, -kInf, -20, 1})),
              TensorNear<float>({1000.6931F, -kInf, kInf, 2.0611537e-9F, kNan},
                                -1, {.relative = 1e-6}));
  const Expr x = Of<float>({1, 1, kInf, kInf, kNan});
  const Expr y = Of<float>({1.000001F, 1.001F, kInf, -kInf, kNan});
  EXPECT_THAT(IsClose(x, y), TensorEq<bool>({true, false, true, false, false}));
  EXPECT_THAT(IsClose(x, y, {.relative = 0.01, .equal_nan = true}),
              TensorEq<bool>({true, true, true, false, true}));
  EXPECT_THAT(AllClose(x, x), TensorEq<bool>({false}, {}));
  EXPECT_THAT(AllClose(x, x, {.equal_nan = true}), TensorEq<bool>({true}, {}));
}

TEST_P(OpsTest, ComplexNumbersReduceAndMultiply) {
  const Expr z = Of<C64>({{1, 1}, {0, 2}, {3, -1}});
  EXPECT_THAT(Sum(z), TensorEq<C64>({{4, 2}}, {}));
  EXPECT_THAT(Prod(z), TensorEq<C64>({{-4, 8}}, {}));
  EXPECT_THAT(CumulativeProd(z), TensorEq<C64>({{1, 1}, {-2, 2}, {-4, 8}}));
  EXPECT_THAT(MatMul(z, z), TensorEq<C64>({{4, -4}}, {}));
  EXPECT_THAT(VecDot(z, z), TensorEq<C64>({{16, 0}}, {}));
  EXPECT_THAT(Var(z), TensorNear<float>({28.0F / 9}, {}, {.relative = 1e-6}));
  EXPECT_THAT(Pow(z, 3), TensorNear(z * z * z, {.relative = 2e-6}));
  EXPECT_THAT(Log1p(Expm1(z * 1e-10)),
              TensorNear(z * 1e-10, {.relative = 1e-6}));
  EXPECT_THAT(Sign(z * 1e38), TensorNear(z / Abs(z), {.relative = 1e-6}));
  EXPECT_THAT(IsIn(z, Of<C64>({{3, -1}, {1, kNan}, {1, 2}, {0, 2}})),
              TensorEq<bool>({false, true, true}));
}

TEST_P(OpsTest, ReducesEmptyAndNoAxes) {
  const Expr empty = Zeros({2, 0}, kF32, device_);
  EXPECT_THAT(Prod(empty, 1), TensorEq<float>({1, 1}));
  EXPECT_THAT(Mean(empty, 1), TensorEq<float>({kNan, kNan}));
  EXPECT_THAT(All(empty), TensorEq<bool>({true}, {}));
  EXPECT_THAT(Any(empty), TensorEq<bool>({false}, {}));
  EXPECT_THAT(Max(empty, 0), TensorEq<float>({}));
  const Expr x = Of<float>({1, 5, kNan, 2}, {2, 2});
  EXPECT_THAT(Sum(x, std::vector<int>()), TensorEq(x));
  EXPECT_THAT(ArgMin(x, {}, /*keepdims=*/true), TensorEq<int64_t>({2}, {1, 1}));
  EXPECT_THAT(Std(x, 1, /*keepdims=*/false, /*correction=*/2),
              TensorEq<float>({kNan, kNan}));
}

TEST_P(OpsTest, CreatesRanges) {
  EXPECT_THAT(Arange(5, -2, -3, kI8, device_), TensorEq<int8_t>({5, 2, -1}));
  EXPECT_THAT(Arange(5, 4, 3, kF32, device_), TensorEq<float>({}));
  EXPECT_THAT(Arange(UINT64_MAX - 2, UINT64_MAX, 1, kU64, device_),
              TensorEq<uint64_t>({UINT64_MAX - 2, UINT64_MAX - 1}));
  EXPECT_THAT(Arange(0, 1, 0.4, kF32, device_),
              TensorEq<float>({0, 0.4F, 0.8F}));
  EXPECT_THAT(Linspace(-1e308, 1e308, 3, kF64, device_),
              TensorEq<double>({-1e308, 0, 1e308}));
  EXPECT_THAT(Linspace(0, 1, 2, kF32, device_, /*endpoint=*/false),
              TensorEq<float>({0, 0.5}));
  EXPECT_THAT(Eye(2, 3, 1, kBool, device_),
              TensorEq<bool>({false, true, false, false, false, true}, {2, 3}));
}

TEST_P(OpsTest, TopKBreaksTiesByPosition) {
  const Expr x = Of<float>({2, kNan, 5, 5, 2});
  EXPECT_THAT(TopK(x, 4).indices, TensorEq<int64_t>({1, 2, 3, 0}));
  EXPECT_THAT(TopK(x, 1).indices, TensorEq<int64_t>({1}));
  EXPECT_THAT(TopK(x, 2, 0, /*largest=*/false).indices,
              TensorEq<int64_t>({0, 4}));
  EXPECT_THAT(TopK(x, 0).values, TensorEq<float>({}));
}

TEST_P(OpsTest, ScattersAnyDType) {
  const Expr at = Of<int8_t>({0, -1, 0});
  EXPECT_THAT(Scatter(Zeros(2, kU8, device_), {at}, Of<int64_t>({1, 2, 3})),
              TensorEq<uint8_t>({3, 2}));
  EXPECT_THAT(ScatterAdd(Zeros(3, kU8, device_), {at}, 200),
              TensorEq<uint8_t>({144, 0, 200}));
  EXPECT_THAT(ScatterAdd(Zeros(3, kBool, device_), {at}, true),
              TensorEq<bool>({true, false, true}));
  EXPECT_THAT(ScatterAdd(Zeros(2, kC64, device_), {at}, C64(1, 2)),
              TensorEq<C64>({{2, 4}, {1, 2}}));
}

TEST_P(OpsTest, IndexOutOfRangeIsAnError) {
  const Expr x = Of<float>({1, 2, 3});
  for (const Expr& index :
       {Of<int32_t>({3}), Of<int8_t>({-4}), Of<uint64_t>({UINT64_MAX}),
        Of<uint32_t>({UINT32_MAX})}) {
    for (const Expr& result : {Take(x, index), Scatter(x, {index}, 0)}) {
      const absl::StatusOr<Tensor<>> tensor = Eval(result);
      EXPECT_EQ((tensor.ok() ? device_.Wait() : tensor.status()).code(),
                absl::StatusCode::kOutOfRange);
    }
  }
}

TEST_P(OpsTest, FindsUniqueValues) {
  const absl::StatusOr<UniqueResult> unique =
      UniqueAll(Of<float>({3, kNan, 0, 3, -0.0F, kNan}, {2, 3}));
  ASSERT_TRUE(unique.ok()) << unique.status();
  EXPECT_THAT(unique->values, TensorEq<float>({0, 3, kNan, kNan}));
  EXPECT_THAT(unique->indices, TensorEq<int64_t>({2, 0, 1, 5}));
  EXPECT_THAT(unique->inverse_indices,
              TensorEq<int64_t>({1, 2, 0, 1, 0, 3}, {2, 3}));
  EXPECT_THAT(unique->counts, TensorEq<int64_t>({2, 2, 1, 1}));
  const absl::StatusOr<UniqueResult> none = UniqueAll(Zeros(0, kU8, device_));
  ASSERT_TRUE(none.ok()) << none.status();
  EXPECT_THAT(none->counts, TensorEq<int64_t>({}));
}

TEST_P(OpsTest, SelectsByData) {
  const Expr x = Of<int16_t>({0, 4, 0, 5, 0, 6}, {2, 3});
  const absl::StatusOr<std::vector<Tensor<>>> nonzero = Nonzero(x);
  ASSERT_TRUE(nonzero.ok()) << nonzero.status();
  EXPECT_THAT(nonzero->at(0), TensorEq<int64_t>({0, 1, 1}));
  EXPECT_THAT(nonzero->at(1), TensorEq<int64_t>({1, 0, 2}));
  EXPECT_THAT(MaskedSelect(x, x > 9), TensorEq<int16_t>({}));
  EXPECT_THAT(MaskedSelect(x, true), TensorEq(ExpandDims(x)));
  EXPECT_THAT(Repeat(x, Of<uint8_t>({0, 2, 0}), 1),
              TensorEq<int16_t>({4, 4, 0, 0}, {2, 2}));
}

// Comparing all pairs would take 4e10 steps.
TEST_P(OpsTest, SearchesLargeSetsQuickly) {
  constexpr int kCount = 200'000;
  const Expr all = Arange(kCount, kI32, device_);
  EXPECT_THAT(SearchSorted(all * 2, all, Side::kRight),
              TensorEq(AsType(FloorDivide(all, 2) + 1, kI64)));
  EXPECT_THAT(IsIn(all, Flip(all) * 3), TensorEq(all % 3 == 0));
  EXPECT_THAT(UniqueValues(FloorDivide(Flip(all), 2)),
              TensorEq(Arange(kCount / 2, kI32, device_)));
}

TEST_P(OpsTest, PoolsIntegersAndNan) {
  EXPECT_THAT(MaxPool(Of<int8_t>({-128, -7, -9}, {1, 1, 3}), 2, {.padding = 1}),
              TensorEq<int8_t>({-128, -7}, {1, 1, 2}));
  EXPECT_THAT(MaxPool(Of<float>({1, kNan, 2, 3}, {1, 1, 4}), 2),
              TensorEq<float>({kNan, 3}, {1, 1, 2}));
}

TEST_P(OpsTest, IntegerConvolutionsAreExactAndWrap) {
  const Expr x = Of<int32_t>({INT32_MAX, 1, (1 << 24) + 1}, {1, 1, 3});
  const Expr w = Of<int32_t>({1, 1}, {1, 1, 2});
  EXPECT_THAT(Conv(x, w),
              TensorEq<int32_t>({INT32_MIN, (1 << 24) + 2}, {1, 1, 2}));
  EXPECT_THAT(
      ConvTranspose(x, w),
      TensorEq<int32_t>({INT32_MAX, INT32_MIN, (1 << 24) + 2, (1 << 24) + 1},
                        {1, 1, 4}));
  EXPECT_THAT(Conv(Of<uint8_t>({200, 100, 3}, {1, 1, 3}), AsType(w, kU8),
                   {.bias = Of<uint8_t>({1})}),
              TensorEq<int32_t>({301, 104}, {1, 1, 2}));
}

TEST_P(OpsTest, ByteConvolutionsSubtractAnyZeroPointsBeforePadding) {
  const auto wide = [](const Expr& bytes) { return AsType(bytes, kI32); };
  const Expr x = wide(RandomIntegers(0, 256, {2, 2, 5, 4}, kU8, device_, 1));
  const Expr w = wide(RandomIntegers(-128, 128, {2, 2, 2, 2}, kI8, device_, 2));
  const Expr x_zero = wide(Of<uint8_t>({131}));
  const Expr w_zeros = wide(Of<int8_t>({-128, 77}));
  const Expr by_filter = Reshape(w_zeros, {2, 1, 1, 1});
  const std::vector<std::vector<Expr>> cases = {
      {x, w},
      {x - x_zero, w},
      {x, w - wide(Of<int8_t>({-5}))},
      {x - x_zero, w - by_filter},
      // No kernel takes these as bytes.
      {x - 1000, w},
      {x - wide(Of<uint8_t>({3, 200}, {2, 1, 1, 1})), w},
      {x, w - x_zero},
      {x, w - w_zeros},
      {x, w - Flip(by_filter)}};
  for (const std::vector<Expr>& c : cases) {
    EXPECT_THAT(Conv(c[0], c[1], {.padding = 1}),
                TensorEq(wide(Conv(AsType(c[0], kF32), AsType(c[1], kF32),
                                   {.padding = 1}))));
  }
}

TEST_P(OpsTest, NeuralOpsTakeEmptyOperands) {
  const auto ones = [&](const Shape& shape) {
    return Ones(shape, kF32, device_);
  };
  EXPECT_THAT(Softmax(ones({2, 0})), TensorEq(ones({2, 0})));
  EXPECT_THAT(LayerNorm(ones({0, 3})), TensorEq(ones({0, 3})));
  EXPECT_THAT(Conv(ones({0, 2, 5}), ones({3, 2, 2})),
              TensorEq(ones({0, 3, 4})));
  EXPECT_THAT(Conv(ones({1, 0, 5}), ones({3, 0, 2}), {.bias = ones(3)}),
              TensorEq(ones({1, 3, 4})));
  EXPECT_THAT(ConvTranspose(ones({0, 2, 5}), ones({2, 3, 2})),
              TensorEq(ones({0, 3, 6})));
  EXPECT_THAT(AvgPool(ones({0, 2, 4}), 2), TensorEq(ones({0, 2, 2})));
  EXPECT_THAT(
      ScaledDotProductAttention(ones({2, 3}), ones({0, 3}), ones({0, 1})),
      TensorEq<float>({0, 0}, {2, 1}));
  EXPECT_THAT(
      ScaledDotProductAttention(ones({2, 0}), ones({4, 0}), ones({4, 1})),
      TensorEq(ones({2, 1})));
}

TEST_P(OpsTest, LogSoftmaxIsAccurateNearZero) {
  for (const int64_t columns : {3, 300}) {
    const Expr places = Arange(columns, kF32, device_);
    const Expr rows =
        BroadcastTo(Where(places == 1, 0 * places, -30), {40, columns});
    const double rest = static_cast<double>(columns - 1) * std::exp(-30.0);
    for (const Expr& y :
         {LogSoftmax(rows), Transpose(LogSoftmax(Eval(Transpose(rows)), 0))}) {
      EXPECT_THAT(Slice(y, {39, 1}),
                  TensorNear<float>({static_cast<float>(-rest)}, {},
                                    {.relative = 1e-5}));
    }
  }
}

}  // namespace
}  // namespace strida
