#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <random>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"
#include "strida/tensor/quantized/quantized_ops.h"
#include "strida/tensor/quantized/quantized_tensor.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida {
namespace {

using ::testing::HasSubstr;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <typename T>
Tensor<> List(const std::vector<T>& values, const Shape& shape = -1) {
  return Must(AsArray(values, shape, TestDevice()));
}

template <typename T>
std::vector<T> Draw(std::mt19937& random, int64_t count, int low, int high) {
  std::vector<T> values(count);
  for (T& value : values) {
    value = static_cast<T>(low + static_cast<int>(random() % (high - low + 1)));
  }
  return values;
}

Tensor<> Noise(const Shape& shape) {
  std::mt19937 random(shape.num_elements());
  return Must(Eval(
      List(Draw<float>(random, shape.num_elements(), -999, 999), shape) / 777));
}

// BlockFormat's formula, one element at a time.
TEST(Quantized, GivesTheValuesThatItsFormatDescribes) {
  const BlockFormat formats[] = {
      {.bits = 2, .block = 16, .group = 4},
      {.bits = 3, .block = 16, .zero_point = 4},
      {.bits = 4, .block = 32, .group = 2},
      {.bits = 4,
       .levels = {{-128, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53,
                   69, 89, 127}}},
      {.bits = 5, .block = 64, .zero_point = 16},
      {.bits = 6, .block = 16, .group = 16, .zero_point = 32},
      {.bits = 8, .block = 1000, .zero_point = 128}};
  std::mt19937 random(1);
  for (const BlockFormat& format : formats) {
    const int64_t n = 1 + random() % 40;
    const int64_t k = 65 + random() % 90;
    SCOPED_TRACE(absl::StrCat(format.bits, " bits, ", n, " by ", k));
    const int64_t blocks = (k - 1) / format.block + 1;
    const int64_t groups = (blocks - 1) / format.group + 1;
    const auto codes = Draw<uint8_t>(random, n * k, 0, (1 << format.bits) - 1);
    const auto scales = Draw<float>(random, n * groups, -2000, 2000);
    const auto offsets = Draw<float>(random, n * groups, -2000, 2000);
    const auto zeros = Draw<uint8_t>(random, n * blocks, 0, 255);
    const auto factors = Draw<int8_t>(random, n * blocks, -128, 127);
    QuantizedParts parts{
        .codes = List(codes, {n, k}),
        .scales = AsType(List(scales, {n, groups}), DType::kF16),
        .zero_points = List(zeros, {n, blocks}),
        .offsets = AsType(List(offsets, {n, groups}), DType::kF16)};
    if (format.group > 1) {
      parts.scale_factors = List(factors, {n, blocks});
      parts.offset_factors = ~*parts.scale_factors;
    }
    std::vector<float> values;
    for (int64_t i = 0; i < n * k; ++i) {
      const int64_t block = i / k * blocks + i % k / format.block;
      const int64_t group =
          i / k * groups + i % k / format.block / format.group;
      const bool has_factors = format.group > 1;
      const int level = format.levels ? (*format.levels)[codes[i]] : codes[i];
      const volatile float scaled =  // Kept from fusing with the addition.
          scales[group] * static_cast<float>(has_factors ? factors[block] : 1) *
          static_cast<float>(level - format.zero_point - zeros[block]);
      values.push_back(
          scaled + offsets[group] *
                       static_cast<float>(has_factors ? ~factors[block] : 1));
    }
    const QuantizedTensor q = Must(QuantizedTensor::FromParts(format, parts));
    EXPECT_THAT(Dequantize(q), TensorEq(values, {n, k}));
    const QuantizedParts back = q.parts();
    EXPECT_THAT(back.codes, TensorEq(parts.codes));
    EXPECT_THAT(back.scales, TensorEq(parts.scales));
    for (const auto part :
         {&QuantizedParts::zero_points, &QuantizedParts::offsets,
          &QuantizedParts::scale_factors, &QuantizedParts::offset_factors}) {
      const Expr none = List<int>({0});
      EXPECT_THAT((back.*part).value_or(none),
                  TensorEq((parts.*part).value_or(none)));
    }
    const Tensor<> rows = List<int64_t>({n - 1, 0, -1, n / 2}, {2, 2});
    EXPECT_THAT(Take(q, rows, 0),
                TensorEq(Take(List(values, {n, k}), rows, 0)));
  }
}

TEST(Quantize, StaysWithinAStepAlongAnyAxis) {
  const Tensor<> x = Noise({3, 37, 18});
  for (const int bits : {2, 4, 5, 8}) {
    for (const int axis : {0, 1, -1}) {
      const bool offsets = axis == 1;
      const QuantizedTensor q = Must(Quantize(
          x, {.bits = bits, .block = 16, .axis = axis, .offsets = offsets}));
      EXPECT_EQ(q.shape(), x.shape());
      // Only the value opposite to a block's extreme can be a whole step off.
      const double step = 2 * 1.29 / ((1 << bits) - 1);
      EXPECT_THAT(
          Dequantize(q),
          TensorNear(
              x, {.relative = 1e-3,
                  .absolute = offsets || bits == 8 ? step / 2 + 1e-3 : step}));
    }
  }
}

TEST(Quantize, KeepsWhatItCanHoldExactly) {
  const Tensor<> x =
      List<float>({-8, 7, 0, 3, 0, 0, 0, 0, 16, -14, 2, 0}, {3, 4});
  const QuantizedTensor q = Must(Quantize(x, {.bits = 4}));
  EXPECT_THAT(Dequantize(q), TensorEq(x));
  EXPECT_THAT(
      q.parts().codes,
      TensorEq<uint8_t>({0, 15, 8, 11, 8, 8, 8, 8, 0, 15, 7, 8}, {3, 4}));
  EXPECT_THAT(Dequantize(Must(q.To(CpuDevice()))), TensorEq(x));
  EXPECT_EQ(Must(Quantize(Noise({64, 64}), {.bits = 4})).num_bytes(),
            64 * 64 / 32 * 18);
}

TEST(Quantize, WidensItsScalesForValuesOutsideTheRangeOfF16) {
  for (const double size : {1e-20, 1e-6, 1.0, 1e20}) {
    const Expr x = Noise({2, 64}) * size;
    const QuantizedTensor q = Must(Quantize(x));
    EXPECT_EQ(q.parts().scales.dtype(), size == 1 ? DType::kF16 : DType::kF32);
    EXPECT_THAT(Dequantize(q), TensorNear(x, {.absolute = size * 0.006}));
  }
}

TEST(Quantize, NamesWhatItRefuses) {
  const Tensor<> x = Noise({2, 64});
  EXPECT_THAT(ErrorOf(Quantize(x, {.bits = 7})), HasSubstr("bits is 7"));
  EXPECT_THAT(ErrorOf(Quantize(x, {.block = 24})), HasSubstr("block of 24"));
  EXPECT_THAT(ErrorOf(Quantize(x, {.block = 0})), HasSubstr("block of 0"));
  EXPECT_THAT(ErrorOf(Quantize(x, {.axis = 2})), HasSubstr("axis 2"));
  EXPECT_THAT(ErrorOf(Quantize(x, {.scale_dtype = DType::kF64})),
              HasSubstr("not f64"));
  EXPECT_THAT(ErrorOf(Quantize(x > 0)), HasSubstr("not of floats"));
  EXPECT_THAT(ErrorOf(Quantize(Slice(x, {Range(0, 0)}))),
              HasSubstr("no elements"));
  for (const float bad : {kInfinity, std::nanf(""), 1e30F}) {
    for (const int bits : {4, 8}) {
      EXPECT_THAT(ErrorOf(Quantize(List<float>({1, bad}),
                                   {.bits = bits, .scale_dtype = DType::kF16})),
                  HasSubstr("not finite, or is too large for f16"));
    }
  }
  const Expr codes = AsType(x, DType::kU8);
  EXPECT_THAT(ErrorOf(QuantizedTensor::FromParts({}, {codes, x})),
              HasSubstr("scales are f32[2,64], but codes [2,64] call for "
                        "f32[2,2]"));
  EXPECT_THAT(
      ErrorOf(QuantizedTensor::FromParts({.group = 2}, {codes, Noise({2, 1})})),
      HasSubstr("scale_factors are missing"));
}

TEST(RoundToInt8, RoundsEachBlockByItself) {
  std::vector<float> values(3 * 32 + 2, 0);
  values[0] = 127, values[1] = 2.5, values[2] = -100.4;
  values[32] = 0x1p-125;
  values[64] = kInfinity;
  values[96] = -254, values[97] = 5;
  std::vector<float> rounded = values;
  rounded[1] = 2, rounded[2] = -100, rounded[32] = 0, rounded[97] = 4;
  std::fill_n(rounded.begin() + 64, 32, std::nanf(""));
  EXPECT_THAT(RoundToInt8(List(values)), TensorEq(rounded));
}

TEST(QuantizedProduct, EqualsThatOfTheValuesHoweverItIsSpelled) {
  const QuantizedTensor w = Must(Quantize(Noise({48, 64}), {.bits = 4}));
  const QuantizedTensor across = Must(Quantize(Noise({64, 48}), {.axis = 0}));
  const QuantizedTensor experts = Must(Quantize(Noise({3, 16, 64})));
  const Tensor<> x = Noise({2, 5, 64});
  const auto check = [&](const QuantizedTensor& q, bool is_folded, auto use) {
    const Expr product = use(Dequantize(q));
    EXPECT_THAT(product,
                TensorNear(use(Must(Eval(Dequantize(q)))), {.absolute = 1e-4}));
    const Plan plan = Must(Compile({}, {product}));
    EXPECT_EQ(plan.num_kernels() == 1, is_folded) << plan.num_kernels();
  };
  check(w, true, [&](const Expr& b) { return Relu(MatMul(x, Transpose(b))); });
  check(w, true, [&](const Expr& a) { return MatMul(a, Slice(x, {0, 0})); });
  check(w, true, [&](const Expr& a) { return MatMul(a, MatrixTranspose(x)); });
  check(across, true, [&](const Expr& b) { return MatMul(x, b); });
  check(experts, true,
        [&](const Expr& b) { return MatMul(x, Transpose(Slice(b, {1}))); });
  for (const int first : {16, 7}) {
    check(w, first == 16, [&](const Expr& b) {
      return MatMul(x, Transpose(Slice(b, {Range(first, 41)})));
    });
  }
  check(w, false, [&](const Expr& b) { return MatMul(x, Transpose(Flip(b))); });
  check(w, false, [&](const Expr& b) { return MatMul(Noise({3, 48}), b); });
  check(w, false, [&](const Expr& b) { return Take(b, List<int>({5, 1}), 1); });
  const absl::StatusOr<Tensor<>> beyond = Eval(Take(w, List<int>({48}), 0));
  EXPECT_THAT(beyond.ok() ? ErrorOf(beyond->To(CpuDevice())) : ErrorOf(beyond),
              HasSubstr("out of range"));
}

}  // namespace
}  // namespace strida
