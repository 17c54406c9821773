// The ways of a product that only some shapes and devices take, which the
// conformance suite cannot ask for. Each test checks that its way was taken.

#include <cstdint>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/testing/compare.h"
#include "strida/device/vulkan/testing/fake_driver.h"
#include "strida/device/vulkan/testing/other_units.h"
#include "strida/device/vulkan/testing/support.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/quantized/quantized_ops.h"
#include "strida/tensor/quantized/quantized_tensor.h"
#include "strida/tensor/testing/matchers.h"

namespace strida::vulkan {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Gt;
using ::testing::IsSupersetOf;
using ::testing::Le;
using ::testing::Not;
using ::testing::UnorderedElementsAre;

Expr Product(const Expr& a, const Expr& b) { return Relu(MatMul(a, b) + 1); }
Expr Turned(const Expr& a, const Expr& b) {
  return MatMul(Transpose(a), Transpose(b));
}

// Batches of `shapes`, as rows and columns, that are many enough for the shape
// alone to choose the tile. Each must take a pipeline of its own.
void ExpectATileEach(const Device& gpu, DType dtype, int64_t batch,
                     const std::string& shader,
                     const std::vector<std::pair<int, int>>& shapes) {
  for (const auto& [rows, columns] : shapes) {
    SCOPED_TRACE(testing::Message() << rows << " x " << columns);
    const int64_t before = CountersOf(gpu).pipelines;
    EXPECT_THAT(
        Compare(gpu, dtype, {batch, rows, 24}, {batch, 24, columns}, Product),
        ElementsAre(shader));
    EXPECT_EQ(CountersOf(gpu).pipelines - before, 1);
  }
}

TEST(Products, EveryTileOfTheProduct) {
  FakeDriver driver;
  driver.is_discrete = true;
  ExpectATileEach(
      Must(driver.Open()), DType::kF32, 260, "product_tiles",
      {{68, 68}, {36, 68}, {68, 36}, {36, 36}, {20, 36}, {20, 20}, {12, 20}});
}

TEST(Products, EveryTileThatAPhoneCanRun) {
  FakeDriver driver;
  ExpectATileEach(Must(driver.Open({.minimum_limits = true})), DType::kF32, 20,
                  "product_tiles", {{36, 68}, {68, 36}, {20, 36}, {12, 20}});
  EXPECT_THAT(driver.most_shared_bytes, AllOf(Gt(8 << 10), Le(16 << 10)));
}

TEST(Products, DeepProductsAreSplitAndThinOnesReduced) {
  const Device gpu = OpenValidated();
  EXPECT_THAT(Compare(gpu, DType::kF32, {12, 5000}, {5000, 20}, Product),
              UnorderedElementsAre("product_tiles", "reduce"));
  EXPECT_THAT(Compare(gpu, DType::kF32, {100, 300}, {300, 1}, Product),
              ElementsAre("few_rows_float"));
  EXPECT_THAT(Compare(gpu, DType::kI32, {100, 300}, {300, 1}, Product),
              ElementsAre("reduce", "reduce"));
}

// These store the small whole numbers `x`, and give what reads them back.
Expr Stored(const Expr& x, DType dtype) {
  return AsType(Eval(AsType(x, dtype)), x.dtype());
}
Expr Centered(const Expr& x, DType dtype, const Shape& zeros,
              DType zeros_dtype) {
  const Expr zero = Reshape(
      Remainder(Arange(zeros.num_elements(), DType::kI32, x.device()), 99) + 2,
      zeros);
  return Stored(x + zero, dtype) - Stored(zero, zeros_dtype);
}
Expr Packed(const Expr& x) {
  const Expr scales = Remainder(Slice(x, {Range({}, {}, 32)}), 3) + 1;
  return Dequantize(Must(
      QuantizedTensor::FromParts({.bits = 5, .zero_point = 14},
                                 {AsType(x * 7 + 14, DType::kU8), scales}, 0)));
}

Expr MixedProduct(const Expr& a, const Expr& b) {
  return Product(a, Stored(b, DType::kBF16));
}
Expr ByteProduct(const Expr& a, const Expr& b) {
  return Product(Centered(a, DType::kU8, {a.shape().end()[-2], 1}, DType::kI32),
                 Centered(b, DType::kI8, b.shape().dims().back(), DType::kI32));
}
Expr QuantizedProduct(const Expr& a, const Expr& b) {
  return Product(a, Packed(b));
}

// One dispatch leaves no room for a widened copy.
TEST(Products, NarrowOperandsAreReadAsTheyAreStored) {
  for (const bool minimum_limits : {false, true}) {
    const Device gpu = Must(OpenWithUnits(
        {}, {.trust_driver = true, .minimum_limits = minimum_limits}));
    for (const int64_t rows : {1, 20}) {
      const Shape a = {rows, 8}, b = {8, 40};
      const auto dense = ElementsAre(rows == 1 ? "reduce" : "product_tiles");
      EXPECT_THAT(Compare(gpu, DType::kF32, a, b, MixedProduct), dense);
      EXPECT_THAT(Compare(gpu, DType::kI32, a, b, ByteProduct), dense);
      EXPECT_THAT(
          Compare(gpu, DType::kF32, {rows, 100}, {100, 40}, QuantizedProduct),
          ElementsAre(rows == 1 ? "few_rows_quantized" : "product_tiles"));
    }
    for (const int64_t groups : {1, 6}) {
      EXPECT_THAT(
          Compare(gpu, DType::kI32, {1, 6, 9, 9}, {6, 6 / groups, 3, 3},
                  [&](const Expr& x, const Expr& w) {
                    return Conv(
                        Centered(x, DType::kU8, {}, DType::kU8),
                        Centered(w, DType::kI8, {6, 1, 1, 1}, DType::kI8),
                        {.padding = 1, .groups = groups});
                  }),
          ElementsAre(groups == 1 ? "product_tiles" : "product_direct"));
    }
  }
}

TEST(Products, DeepQuantizedProductsAreSplit) {
  EXPECT_THAT(Compare(Must(OpenWithUnits({})), DType::kF32, {1, 70000},
                      {70000, 3}, QuantizedProduct),
              IsSupersetOf({"product_tiles", "reduce"}));
}

// The tile of 32 x 32 has more threads than quads.
TEST(Products, QuantizedMatricesOnADiscreteCard) {
  FakeDriver driver;
  driver.is_discrete = true;
  const Device gpu = Must(driver.Open({.trust_driver = true}));
  // The gaps keep the batch from being taken as more rows.
  const auto by_batch = [](int64_t side, int64_t depth, const Device& device) {
    return Compare(device, DType::kF32, {260, side + 1, depth}, {depth, side},
                   [&](const Expr& a, const Expr& b) {
                     return QuantizedProduct(Slice(a, {kAll, Range(0, side)}),
                                             b);
                   });
  };
  // Less than a unit is not worth the matrix units.
  for (const int64_t side : {68, 20}) {
    EXPECT_THAT(by_batch(side, 28, gpu), ElementsAre("product_tiles"));
  }
  by_batch(20, 44, gpu);
  Compare(gpu, DType::kF32, {3, 2200}, {2200, 70}, QuantizedProduct);
}

// A device with some shapes of matrix unit, or with integer dots alone.
struct Card {
  friend void PrintTo(const Card& card, std::ostream* out) {
    *out << card.name;
  }

  std::string name;
  std::vector<internal::MatrixUnit> units;
};

class OnACard : public testing::TestWithParam<Card> {
 protected:
  void SetUp() override {
    absl::StatusOr<Device> opened =
        OpenWithUnits(GetParam().units, {.trust_driver = true});
    if (absl::IsUnimplemented(opened.status())) GTEST_SKIP() << opened.status();
    gpu_ = Must(std::move(opened));
  }

  static std::string shader() {
    return GetParam().units.empty() ? "product_tiles" : "product_cooperative";
  }

  Device gpu_;
};

using enum DType;

INSTANTIATE_TEST_SUITE_P(
    Products, OnACard,
    testing::Values(
        Card{"Square", {{kF16, kF16, 8, 8, 8}, {kI8, kI8, 8, 8, 8}}},
        Card{"Wide", {{kF16, kF16, 8, 16, 16}, {kI8, kI8, 8, 16, 32}}},
        Card{"Tall", {{kF16, kF16, 16, 8, 16}, {kI8, kI8, 16, 8, 32}}},
        Card{"Dots", {}}),
    testing::PrintToStringParamName());

// Each operand is read by 16 bytes along the depth and across it, by words, and
// by elements.
TEST_P(OnACard, HalfProductsAreExact) {
  if (GetParam().units.empty()) GTEST_SKIP() << "they are plain products";
  EXPECT_THAT(Compare(gpu_, kF16, {2, 37, 56}, {56, 72}, Product),
              ElementsAre(shader()));
  EXPECT_THAT(Compare(gpu_, kF16, {50, 40}, {45, 50}, Turned),
              ElementsAre(shader()));
  EXPECT_THAT(Compare(gpu_, kF16, {2, 5, 9, 7}, {19, 5, 3, 3},
                      [](const Expr& x, const Expr& w) {
                        return Conv(x, w, {.padding = 1});
                      }),
              ElementsAre(shader()));
}

TEST_P(OnACard, ByteProductsAreExact) {
  // Over nearly all of a byte's range, with zero points that make sums wrap.
  const auto spread = [](const Expr& a, const Expr& b) {
    const Expr rows = Eval(AsType(Sum(a, -1, /*keepdims=*/true), kI32));
    const Expr columns = Eval(AsType(Sum(b, -2), kI32) * 1000001);
    return Product(Stored(a * 63 + 127, kU8) - rows,
                   Stored(b * 63, kI8) - columns);
  };
  EXPECT_THAT(Compare(gpu_, kI32, {2, 37, 80}, {80, 44}, spread),
              ElementsAre(shader()));
  EXPECT_THAT(Compare(gpu_, kI32, {19, 1001}, {1001, 21}, spread),
              UnorderedElementsAre(shader(), "reduce"));
  EXPECT_THAT(Compare(gpu_, kI32, {2, 4, 9, 7}, {19, 4, 3, 3},
                      [](const Expr& x, const Expr& w) {
                        return Conv(Centered(x, kU8, {}, kU8),
                                    Centered(w, kI8, {19, 1, 1, 1}, kI8),
                                    {.padding = 1});
                      }),
              ElementsAre(shader()));
}

// Checks `a` by `weights` against f64, to the precision of an f32 sum. Returns
// the shaders that ran.
std::vector<std::string> CompareWithF64(const Device& gpu, const Expr& a,
                                        const QuantizedTensor& weights,
                                        bool rounds) {
  const Expr x = AsType(rounds ? RoundToInt8(a) : a, kF64);
  const Expr w = AsType(Transpose(Dequantize(weights)), kF64);
  const Expr there = Must(Eval(a)).To(gpu);
  Tensor<> result;
  std::vector<std::string> shaders =
      ShadersOf(gpu, result,
                MatMul(rounds ? RoundToInt8(there) : there,
                       Transpose(Must(weights.To(gpu)))));
  const Expr error = Abs(AsType(result.To(CpuDevice()), kF64) - MatMul(x, w));
  EXPECT_LE(
      Must(Must(Eval<double>(Max(error / MatMul(Abs(x), Abs(w))))).Item()),
      0x1p-21);
  return shaders;
}

TEST_P(OnACard, QuantizedProductsKeepTheirPrecision) {
  const Expr weights = RandomNormal({37, 100}, kF32, CpuDevice(), 1);
  // The rows are far past f16's range, on both sides.
  const Expr a = RandomNormal({21, 100}, kF32, CpuDevice(), 2) *
                 Exp(Reshape(Arange(21, kF32, CpuDevice()), {21, 1}) * 6 - 60);
  const QuantizedTensor plain = Must(Quantize(weights, {.bits = 8}));
  const QuantizedTensor offset =
      Must(Quantize(weights, {.bits = 5, .block = 16, .offsets = true}));
  EXPECT_THAT(CompareWithF64(gpu_, a, plain, /*rounds=*/true),
              Contains(shader()));
  EXPECT_THAT(CompareWithF64(gpu_, a, offset, /*rounds=*/true),
              Contains(shader()));
  EXPECT_THAT(CompareWithF64(gpu_, a, offset, /*rounds=*/false),
              Contains(shader()));
  // With no cast before them.
  const Expr narrow = AsType(a, kBF16);
  EXPECT_THAT(CompareWithF64(gpu_, narrow, plain, /*rounds=*/false),
              AllOf(Contains(shader()), Not(Contains("map"))));
}

// The largest of each block meets a weight of 0, so that all of a sum comes
// from values that are 2^-24 of it.
TEST(Products, SmallActivationsBesideLargeOnesKeepTheirDigits) {
  const Expr is_first = Equal(Remainder(Arange(64, kI32, CpuDevice()), 32), 0);
  const Expr weights =
      Where(is_first, 0, RandomNormal({20, 64}, kF32, CpuDevice(), 1));
  const Expr a =
      Where(is_first, 0x1p24, RandomNormal({20, 64}, kF32, CpuDevice(), 2));
  CompareWithF64(OpenValidated({.trust_driver = true}), a,
                 Must(Quantize(weights)), /*rounds=*/false);
}

}  // namespace
}  // namespace strida::vulkan
