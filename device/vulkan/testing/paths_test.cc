// The paths that only some shapes and devices take, which the conformance suite
// cannot ask for. Each test checks that its path was taken.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/strings/match.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/testing/fake_driver.h"
#include "strida/device/vulkan/testing/support.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/quantized/quantized_tensor.h"
#include "strida/tensor/testing/matchers.h"

namespace strida::vulkan {
namespace {

using ::absl_testing::StatusIs;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Gt;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Le;
using ::testing::UnorderedElementsAre;

using Function = absl::FunctionRef<Expr(const Expr&, const Expr&)>;

// Computes `expr` into `result`, and returns the shader of each dispatch.
std::vector<std::string> ShadersOf(const Device& gpu, Tensor<>& result,
                                   const Expr& expr) {
  std::vector<std::string> shaders;
  for (const KernelTime& time : Must(Profile(gpu, [&] {
         result = Must(Eval(expr));
         return absl::OkStatus();
       }))) {
    shaders.insert(shaders.end(), time.dispatches, time.name);
  }
  return shaders;
}

// Checks `function` of small whole numbers, on which it is exact, against the
// CPU. Returns the shaders that ran.
std::vector<std::string> Compare(const Device& gpu, DType dtype, const Shape& a,
                                 const Shape& b, Function function) {
  const auto random = [&](const Shape& shape, int seed) {
    return Must(Eval(AsType(
        RandomIntegers(-2, 3, shape, DType::kI32, CpuDevice(), seed), dtype)));
  };
  const Tensor<> x = random(a, 1), y = random(b, 2);
  Tensor<> result;
  std::vector<std::string> shaders =
      ShadersOf(gpu, result, function(x.To(gpu), y.To(gpu)));
  EXPECT_THAT(result.To(CpuDevice()), TensorEq(function(x, y)));
  return shaders;
}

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

TEST(Paths, EveryTileOfTheProduct) {
  FakeDriver driver;
  driver.is_discrete = true;
  ExpectATileEach(
      Must(driver.Open()), DType::kF32, 260, "product_tiles",
      {{68, 68}, {36, 68}, {68, 36}, {36, 36}, {20, 36}, {20, 20}, {12, 20}});
}

TEST(Paths, EveryTileThatAPhoneCanRun) {
  FakeDriver driver;
  ExpectATileEach(Must(driver.Open({.minimum_limits = true})), DType::kF32, 20,
                  "product_tiles", {{36, 68}, {68, 36}, {20, 36}, {12, 20}});
  EXPECT_THAT(driver.most_shared_bytes, AllOf(Gt(8 << 10), Le(16 << 10)));
}

// The validation layer knows only the real device's limit.
TEST(Paths, SharedMemoryKeepsToTheMinimumLimit) {
  FakeDriver driver;
  const Device gpu = Must(driver.Open({.minimum_limits = true}));
  const Tensor<float> x = Ramp({64, 256}, gpu);
  const Expr wide = Must(Eval(AsType(x, DType::kI64)));
  const Expr turned = Reshape(wide, {256, 64});
  Must(EvalAll({ScaledDotProductAttention(x, x, x), Sort(Reshape(wide, {-1})),
                turned * Transpose(wide) + Transpose(Flip(wide))}));
  EXPECT_THAT(driver.most_shared_bytes, AllOf(Gt(8 << 10), Le(16 << 10)));
}

TEST(Paths, LongSumsTakeBoundedScratchMemory) {
  EXPECT_EQ(internal::SplitsOfLongSums(16384, 1), 1);
  EXPECT_EQ(internal::SplitsOfLongSums(65536, 1 << 20), 4);
  EXPECT_EQ(internal::SplitsOfLongSums(65536, 16384 * 16384), 1);
}

TEST(Paths, DeepProductsAreSplitAndThinOnesReduced) {
  const Device gpu = OpenValidated();
  EXPECT_THAT(Compare(gpu, DType::kF32, {12, 5000}, {5000, 20}, Product),
              UnorderedElementsAre("product_tiles", "reduce"));
  EXPECT_THAT(Compare(gpu, DType::kF32, {100, 300}, {300, 1}, Product),
              ElementsAre("reduce", "reduce"));
}

TEST(Paths, HalfProductsUseCooperativeMatrices) {
  FakeDriver driver;
  driver.is_discrete = true;
  const Device gpu = Must(driver.Open());
  if (!absl::StartsWith(gpu.info().description, "llvmpipe")) {
    GTEST_SKIP() << "only lavapipe is known to have them";
  }
  EXPECT_THAT(Compare(gpu, DType::kF16, {2, 37, 50}, {50, 45}, Product),
              ElementsAre("product_cooperative"));
  EXPECT_THAT(Compare(gpu, DType::kF16, {24, 784}, {776, 24}, Turned),
              ElementsAre("product_cooperative"));
  ExpectATileEach(gpu, DType::kF16, 520, "product_cooperative",
                  {{40, 72}, {24, 24}});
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
TEST(Paths, NarrowOperandsAreReadAsTheyAreStored) {
  for (const bool minimum_limits : {false, true}) {
    const Device gpu = OpenValidated({.minimum_limits = minimum_limits});
    for (const int64_t rows : {1, 20}) {
      const Shape a = {rows, 8}, b = {8, 40};
      const auto dense = ElementsAre(rows == 1 ? "reduce" : "product_tiles");
      EXPECT_THAT(Compare(gpu, DType::kF32, a, b, MixedProduct), dense);
      EXPECT_THAT(Compare(gpu, DType::kI32, a, b, ByteProduct), dense);
      EXPECT_THAT(
          Compare(gpu, DType::kF32, {rows, 100}, {100, 40}, QuantizedProduct),
          ElementsAre(rows == 1 ? "product_quantized" : "product_tiles"));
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
    const Expr cache = Stored(Ramp({30, 8}, gpu), DType::kF16);
    Tensor<> result;
    EXPECT_THAT(
        ShadersOf(gpu, result,
                  ScaledDotProductAttention(Ramp({2, 8}, gpu), cache, cache)),
        ElementsAre("attention"));
  }
}

TEST(Paths, DeepQuantizedProductsAreSplit) {
  EXPECT_THAT(Compare(OpenValidated(), DType::kF32, {1, 70000}, {70000, 3},
                      QuantizedProduct),
              IsSupersetOf({"product_tiles", "reduce"}));
}

// The tile of 32 x 32 has more threads than quads.
TEST(Paths, NarrowOperandsOnADiscreteCard) {
  FakeDriver driver;
  driver.is_discrete = true;
  const Device gpu = Must(driver.Open());
  for (const int64_t side : {68, 20}) {
    Compare(gpu, DType::kI32, {260, side, 24}, {260, 24, side}, ByteProduct);
    // The gaps keep the batch from being taken as more rows.
    Compare(gpu, DType::kF32, {260, side + 1, 44}, {44, side},
            [&](const Expr& a, const Expr& b) {
              return QuantizedProduct(Slice(a, {kAll, Range(0, side)}), b);
            });
  }
  Compare(gpu, DType::kF32, {3, 2200}, {2200, 70}, QuantizedProduct);
}

TEST(Paths, TheTuningOfADiscreteCard) {
  FakeDriver driver;
  driver.is_discrete = true;
  const Device gpu = Must(driver.Open());
  Compare(gpu, DType::kF32, {12, 260}, {132, 12}, Turned);
  Compare(gpu, DType::kF32, {3, 70000}, 70000,
          [](const Expr& a, const Expr& b) { return Sum(a * b, 1); });
  EXPECT_GT(CountersOf(gpu).bytes_staged, 0);
}

TEST(Paths, TransposedOperandsGoThroughTiles) {
  const Device gpu = OpenValidated({.minimum_limits = true});
  EXPECT_THAT(
      Compare(gpu, DType::kI16, {3, 45, 70}, {70, 45},
              [](const Expr& a, const Expr& b) { return a + Transpose(b); }),
      ElementsAre("map_tiles"));
}

TEST(Paths, LongStretchesOfOneIndexAreFoldedInPasses) {
  const Device gpu = OpenValidated();
  Compare(gpu, DType::kI32, {5, 2}, {200000, 2},
          [](const Expr& target, const Expr& updates) {
            const Expr index = Max(updates, 1, /*keepdims=*/true);
            return PutAlongAxis(target, index, updates, 0, ScatterMode::kAdd);
          });
}

TEST(Paths, ParametersPastThePushConstantsSpill) {
  FakeDriver driver;
  const Device gpu = Must(driver.Open({.minimum_limits = true}));
  const Shape shape = {2, 3, 2, 3, 2, 3, 2, 3, 2, 3};
  Compare(gpu, DType::kF32, shape, {3, 2, 3, 2, 3, 2, 3, 2, 3, 2},
          [](const Expr& a, const Expr& b) { return a - Transpose(b); });
  EXPECT_LE(driver.most_push_bytes, 128);
}

TEST(Paths, FarElementsTakeWideAddresses) {
  const Device gpu = OpenValidated({.minimum_limits = true});
  // Their span is past the 128 MiB that every device can index.
  Tensor<> big = Must(Empty(17 << 20, DType::kI64, gpu));
  const TensorMut<> far =
      Must(big.Mut().Slice({Range({}, {}, -(17 << 20) + 1)}));
  ASSERT_EQ(Assign(far, Arange(7, 9, 1, DType::kI64, gpu)), absl::OkStatus());
  EXPECT_EQ(Must(big.At<int64_t>({-1})), 7);
  EXPECT_THAT(far * 2, TensorEq<int64_t>({14, 16}));
}

TEST(Paths, SpansPast32BitsAreSplitOrRefused) {
  const Device gpu = OpenValidated();
  constexpr int64_t kStep = int64_t{1} << 33;
  const auto buffer = Must(gpu.Allocate(3 * 8));
  const auto positions = Must(gpu.backend()->Prepare(
      backend::MapKernel{{3},
                         {{{backend::Op::kPosition, DType::kI64}}, {0}},
                         {{DType::kI64, {kStep}}},
                         {{DType::kI64, {1}}}}));
  ASSERT_EQ(
      gpu.backend()->Launch(*positions, {{nullptr, 1}, {buffer.get(), 0}}, {}),
      absl::OkStatus());
  EXPECT_THAT(WrapBuffer(buffer, Layout::Contiguous(3), DType::kI64),
              TensorEq<int64_t>({1, kStep + 1, 2 * kStep + 1}));
  EXPECT_THAT(
      Eval(Sum(Arange(kStep, DType::kI64, gpu))),
      StatusIs(absl::StatusCode::kUnimplemented, HasSubstr("work on slices")));
}

TEST(Paths, AttentionStoresNoScores) {
  const Device gpu = OpenValidated();
  // Equal keys weigh the values equally.
  constexpr int64_t kKeys = 70001;
  const Tensor<float> query = Ramp({4, 1}, gpu);
  const Tensor<> key = Must(Eval(Zeros({kKeys, 1}, DType::kF32, gpu)));
  const Tensor<> value = Must(Eval(Remainder(Ramp({kKeys, 1}, gpu), 2)));
  const int64_t before = CountersOf(gpu).dispatches;
  EXPECT_THAT(ScaledDotProductAttention(query, key, value),
              TensorNear(Full({4, 1}, 35000.0 / kKeys, DType::kF32, gpu),
                         {.absolute = 1e-6}));
  EXPECT_LE(CountersOf(gpu).dispatches - before, 3)
      << "the splits of the keys, their merge, and the Full";
}

TEST(Paths, AttentionSplitsTheKeysOfFewQueries) {
  FakeDriver driver;
  driver.is_discrete = true;
  const Device gpu = Must(driver.Open());
  const auto random = [](const Shape& shape, int seed) {
    return Must(Eval(RandomNormal(shape, DType::kF32, CpuDevice(), seed)));
  };
  const Tensor<> key = random({2, 700, 24}, 1), value = random({2, 700, 40}, 2);
  for (const auto& [queries, causal] : {std::pair(1, false), {300, true}}) {
    const Tensor<> query = random({2, queries, 24}, 3);
    Tensor<> result;
    EXPECT_THAT(
        ShadersOf(gpu, result,
                  ScaledDotProductAttention(query.To(gpu), key.To(gpu),
                                            value.To(gpu), {.causal = causal})),
        UnorderedElementsAre("attention", "attention_merge"));
    EXPECT_THAT(result.To(CpuDevice()),
                TensorNear(ScaledDotProductAttention(query, key, value,
                                                     {.causal = causal}),
                           {.absolute = 1e-5}));
  }
}

}  // namespace

}  // namespace strida::vulkan
