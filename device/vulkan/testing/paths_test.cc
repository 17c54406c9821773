// The paths that only some shapes and devices take, which the conformance suite
// cannot ask for. Each test checks that its path was taken.

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/testing/compare.h"
#include "strida/device/vulkan/testing/fake_driver.h"
#include "strida/device/vulkan/testing/support.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"

namespace strida::vulkan {
namespace {

using ::absl_testing::StatusIs;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Gt;
using ::testing::HasSubstr;
using ::testing::Le;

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

TEST(Paths, TheTuningOfADiscreteCard) {
  FakeDriver driver;
  driver.is_discrete = true;
  const Device gpu = Must(driver.Open());
  Compare(gpu, DType::kF32, {12, 260}, {132, 12},
          [](const Expr& a, const Expr& b) {
            return MatMul(Transpose(a), Transpose(b));
          });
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

}  // namespace

}  // namespace strida::vulkan
