// What Grad takes and refuses, and the functions that steer it.

#include "strida/tensor/autograd/grad.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/types/span.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/linalg/linalg.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"
#include "strida/tensor/quantized/quantized_ops.h"
#include "strida/tensor/tests/test_util.h"

namespace strida {
namespace {

using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::HasSubstr;
using enum DType;

std::vector<float> Values(const Expr& x) {
  return Must(Must(Eval<float>(AsType(x, kF32))).ToVector());
}
float Distance(const Expr& x, const Expr& y) {
  return Values(Max(Abs(x - y)))[0];
}
Expr Vector(const std::vector<float>& values) {
  return AsArray(values, std::ssize(values), TestDevice());
}
Expr Normal(const Shape& shape, int seed, DType dtype = kF32) {
  return Eval(AsType(RandomNormal(shape, kF32, TestDevice(), seed), dtype));
}
Expr By(const Expr& x, const Expr& y) { return Grad(Sum(y), {x})[0]; }

TEST(Grad, AViewStandsForItsElements) {
  const Tensor<float> w = Counting({2, 3});
  const Expr squares = Square(Reshape(w, -1));
  EXPECT_THAT(Values(By(w.Transpose(), squares)),
              ElementsAre(0, 6, 2, 8, 4, 10));
  EXPECT_THAT(Values(By(Slice(w, {kAll, Range({}, {}, -2)}), squares)),
              ElementsAre(4, 0, 10, 6));
  EXPECT_THAT(Values(By(Slice(w, {1}), Square(Slice(w, {kAll, 1})))),
              ElementsAre(0, 8, 0));
  EXPECT_THAT(Values(By(Reshape(Transpose(w), -1), squares)),
              ElementsAre(0, 6, 2, 8, 4, 10));
}

TEST(Grad, TakesPlaceholdersAndSubexpressions) {
  const Expr x = Placeholder(3, kF32, TestDevice());
  const Expr h = 2 * x;
  const Plan plan = Must(Compile({x}, Grad(Sum(h * h), {x, h, Slice(x, {2})})));
  const std::vector<Tensor<>> found = Must(plan.Run({Counting(3)}));
  EXPECT_THAT(Values(found[0]), ElementsAre(0, 8, 16));
  EXPECT_THAT(Values(found[1]), ElementsAre(0, 4, 8));
  EXPECT_THAT(Values(found[2]), ElementsAre(16));
}

// Any strides: the gradient counts how often each element is read.
TEST(Grad, AddsUpWhatRandomLayoutsRead) {
  std::mt19937 random(
      1);  // NOLINT(*-msc*,*-random-generator-seed): repeatable.
  const auto draw = [&](int low, int high) {
    return std::uniform_int_distribution<int64_t>(low, high)(random);
  };
  std::vector<float> memory(200);
  absl::c_iota(memory, 0.0F);
  const TensorView<float> all =
      Must(WrapMemory(absl::MakeConstSpan(memory), 200, TestDevice()));
  for (int round = 0; round < 300; ++round) {
    std::vector<float> wanted(200);
    Expr loss = 0;
    for (int64_t views = draw(1, 4); views > 0; --views) {
      Dims extents, strides;
      for (int64_t rank = draw(0, 4); rank > 0; --rank) {
        extents.push_back(draw(1, 4));
        strides.push_back(draw(-7, 7));
      }
      const Expr view = WrapBuffer(internal::CoreAccess::Get(all).buffer,
                                   {extents, strides, draw(90, 110)}, kF32);
      const std::vector<float> read = Values(view);
      for (size_t i = 0; i < read.size(); ++i)
        wanted[static_cast<size_t>(read[i])] += static_cast<float>(i);
      loss = loss + Sum(view * Counting(extents));
    }
    ASSERT_THAT(Values(By(all, loss)), ElementsAreArray(wanted)) << round;
    ASSERT_THAT(Values(By(Slice(all, {Range(90, 111)}), loss)),
                ElementsAreArray(&wanted[90], 21))
        << round;
  }
}

TEST(Grad, FollowsPyTorchAtKinksAndTies) {
  const Expr x = Vector({-1, 0, 1, 1});
  EXPECT_THAT(Values(By(x, Relu(x))), ElementsAre(0, 0, 1, 1));
  EXPECT_THAT(Values(By(x, Maximum(x, 0))), ElementsAre(0, 0.5, 1, 1));
  EXPECT_THAT(Values(By(x, Clip(x, 0, 1))), ElementsAre(0, 1, 1, 1));
  EXPECT_THAT(Values(By(x, Abs(x))), ElementsAre(-1, 0, 1, 1));
  EXPECT_THAT(Values(By(x, Max(x))), ElementsAre(0, 0, 0.5, 0.5));
  EXPECT_THAT(Values(By(x, MaxPool(Reshape(x, {1, 1, 2, 2}), 2))),
              ElementsAre(0, 0, 1, 0));
  EXPECT_THAT(Values(By(x, Prod(x))), ElementsAre(0, -1, 0, 0));
  EXPECT_THAT(Values(By(x, Std(Slice(x, {Range(2, 4)})))),
              ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(Values(By(x, linalg::VectorNorm(x * 0))),
              ElementsAre(0, 0, 0, 0));
  const Expr uneven = Vector({1e4, 0, 0, 0, 1, 0, 0, 0, 0});
  EXPECT_LT(Distance(By(uneven, linalg::Det(Reshape(uneven, {3, 3}))),
                     Vector({0, 0, 0, 0, 0, 0, 0, 0, 1e4})),
            0.01);
  EXPECT_TRUE(std::isnan(Values(By(x, Max(x * NAN)))[0]));
  const Expr singular = Vector({1, 2, 2, 4});
  EXPECT_LT(Distance(By(singular, linalg::Det(Reshape(singular, {2, 2}))),
                     Vector({4, -2, -2, 1})),
            1e-5);
}

TEST(Grad, HasEachInputsDType) {
  for (const DType dtype : {kF16, kBF16}) {
    const auto gradients = [&](DType type) {
      const Expr x = Eval(AsType(Normal({1, 2, 4, 4}, 1, dtype), type));
      const Expr w = Eval(AsType(Normal({2, 2, 3, 3}, 2, dtype) / 4, type));
      const Expr h = LayerNorm(Gelu(Conv(x, w, {.padding = 1})));
      return Grad(
          Sum(AvgPool(MatMul(ScaledDotProductAttention(h, h, h), Softmax(x)),
                      2) *
              MaxPool(x, 2)),
          {x, w});
    };
    const std::vector<Expr> narrow = gradients(dtype), wide = gradients(kF32);
    for (const int i : {0, 1}) {
      EXPECT_EQ(narrow[i].dtype(), dtype);
      EXPECT_LT(Distance(narrow[i], wide[i]), 0.05 * Distance(wide[i], 0));
    }
  }
  const Expr none = Zeros({0, 3}, kF64, TestDevice()), w = Normal({3, 2}, 1);
  EXPECT_EQ(By(none, MatMul(none, w)).shape(), none.shape());
}

TEST(Grad, PassesThroughAFrozenQuantizedWeight) {
  const Expr x = Normal({3, 64}, 1);
  const QuantizedTensor w =
      Must(Quantize(Normal({64, 5}, 2), {.bits = 4, .axis = 0}));
  const Expr wanted = Sum(MatMul(Eye(64, kF32, TestDevice()), w), 1);
  EXPECT_LT(Distance(By(x, MatMul(x, w)), wanted), 1e-5);
  EXPECT_LT(Distance(By(x, MatMul(RoundToInt8(x), w)), wanted), 1e-5);
}

TEST(Grad, NamesWhatHasNoGradient) {
  const Expr x = Normal({3, 2}, 1), square = MatMul(Transpose(x), x);
  const std::pair<Expr, const char*> cases[] = {
      {x + Reinterpret(Reinterpret(x * 2, kI32) + 1, kF32),
       "Reinterpret has no gradient"},
      {x + Reinterpret(Reinterpret(x, kI32) + 1, kF32),
       "Reinterpret has no gradient"},
      {x + AsType(Transpose(AsType(Transpose(x), kF8E5M2)), kF32),
       "AsType to f8e5m2 has no gradient"},
      {NextAfter(x, 0), "NextAfter has no gradient"},
      {Abs(linalg::EigVals(square)), "EigVals has no gradient"},
      {linalg::Pinv(x), "Pinv has no gradient"},
      {linalg::Svd(x).u, "Svd has no gradient with full_matrices"},
      {Abs(linalg::Inv(Complex(square, 1))),
       "Inv has no gradient for complex matrices"},
      {AsType(ArgMax(x), kF32), "only through ArgMax"},
      {AsType(AsType(x, kI32), kF32), "only through AsType to i32"},
      {AsType(x > 0, kF32), "only through a comparison"},
      {Recompute([](const Expr& h) { return AsType(h > 0, kF32); }, x),
       "only through a comparison"},
      {Eval(x * x),
       "input 0, f32[3,2], is not among what the result is computed from"}};
  for (const auto& [y, message] : cases)
    EXPECT_THAT(ErrorOf(By(x, y)), HasSubstr(message));
  EXPECT_EQ(Distance(Grad(Sum(Eval(x)), {x}, {.allow_unused = true})[0], 0), 0);
  EXPECT_EQ(Distance(By(x, Floor(x)), 0), 0);
  EXPECT_EQ(Distance(By(x, Where(SignBit(x), x, x)), 1), 0);
}

TEST(Grad, ChecksItsArguments) {
  const Expr x = Counting(3);
  EXPECT_EQ(ErrorOf(Grad(x, {x})[0]),
            "Grad: the loss is f32[3], not one real float");
  EXPECT_EQ(ErrorOf(By(Counting<int>(3), x)),
            "Grad: input 0 is i32[3], which has no gradient");
  EXPECT_THAT(ErrorOf(By(BroadcastTo(x, {2, 3}), x)),
              HasSubstr("repeats its elements"));
  EXPECT_THAT(ErrorOf(By(OnesLike(x), x)), HasSubstr("is a constant"));
  EXPECT_THAT(ErrorOf(By(x, x + Counting(2))), HasSubstr("Add"));
  EXPECT_THAT(ErrorOf(Vjp({x}, {}, {x})[0]),
              HasSubstr("1 outputs have 0 cotangents"));
  EXPECT_THAT(ErrorOf(Vjp({x}, {Counting(2)}, {x})[0]), HasSubstr("cotangent"));
  EXPECT_THAT(Values(Vjp({x * x, x}, {x, 1}, {x})[0]), ElementsAre(1, 3, 9));
}

TEST(StopGradient, MakesAConstant) {
  const Expr x = Counting(3);
  EXPECT_THAT(Values(By(x, x * StopGradient(x))), ElementsAre(0, 1, 2));
  EXPECT_THAT(Values(By(x, NextAfter(StopGradient(x), 0))),
              ElementsAre(0, 0, 0));
}

TEST(CustomGradient, ReplacesTheValuesOwn) {
  const Expr x = Vector({0.25, 1.75}), other = Counting(2);
  const auto backward = [&](const Expr& g) { return std::vector{Flip(g) * x}; };
  const Expr y = CustomGradient(Round(x) + other, {x}, backward);
  EXPECT_THAT(Values(y), ElementsAre(0, 3));
  EXPECT_THAT(Values(By(x, y * y)), ElementsAre(1.5, 0));
  EXPECT_THAT(Values(By(x, By(x, 3 * y))), ElementsAre(3, 3));
  EXPECT_THAT(Values(By(other, y)), ElementsAre(0, 0));
  EXPECT_THAT(ErrorOf(CustomGradient(x, {x, x}, backward)),
              HasSubstr("do not suit 2 inputs"));
  EXPECT_THAT(ErrorOf(CustomGradient(x, {Sum(x)}, backward)),
              HasSubstr("gradient 0 is f32[2]"));
}

TEST(Recompute, KeepsTheGradientByWhatIsInside) {
  const Expr x = Counting(3);
  Expr inside;
  const Expr y =
      Recompute([&](const Expr& h) { return Square(inside = h + 1); }, x);
  EXPECT_THAT(Values(By(inside, y)), ElementsAre(2, 4, 6));
}

TEST(Grad, GrowsInProportionToTheGraph) {
  const Expr x = Normal({2000, 4}, 1);
  Expr h = Zeros(4, kF32, TestDevice());
  for (int64_t step = 0; step < 2000; ++step) h = Sin(h) / 2 + Slice(x, {step});
  const Plan plan = Must(Compile({}, {By(x, h)}));
  EXPECT_LT(plan.num_kernels(), 4 * 2000);
  EXPECT_EQ(Distance(Slice(Must(plan.Run({}))[0], {-1}), 1), 0);

  Expr deep = x;
  for (int step = 0; step < 50'000; ++step) deep = -deep;
  EXPECT_TRUE(By(x, deep).ok());
}

TEST(Grad, ByManyColumnsAssemblesOneArray) {
  const Expr x = Normal({5, 200}, 1);
  const std::vector<Expr> columns = Must(Unstack(x, 1));
  const std::vector<Expr> gradients =
      Grad(Sum(Square(Stack(columns))), columns);
  EXPECT_LT(Must(Compile({}, gradients)).num_kernels(), 4 * 200);
  EXPECT_EQ(Distance(Stack(gradients, 1), 2 * x), 0);
}

TEST(Grad, ByAnAttentionBiasSumsItsBlocks) {
  const Expr x = Normal({4, 1100, 2}, 1);
  for (const Shape& shape :
       {Shape(1100), Shape({1100, 1100}), Shape({4, 1, 1100})}) {
    const Expr bias = Normal(shape, 2);
    const Expr wanted =
        By(bias, MatMul(Softmax(MatMul(x, MatrixTranspose(x)) + bias), x));
    const Expr found = By(
        bias, ScaledDotProductAttention(x, x, x, {.mask = bias, .scale = 1}));
    EXPECT_LT(Distance(found, wanted), 1e-4 * Distance(wanted, 0)) << shape;
  }
}

TEST(Grad, DoesNotDependOnTheThreads) {
  const auto gradients = [](int threads) {
    const Device device = Must(OpenCpuDevice({.num_threads = threads}));
    const Expr x = Eval(RandomNormal({20, 8, 24, 24}, kF32, device, 1));
    const Expr w = Eval(RandomNormal({16, 8, 3, 3}, kF32, device, 2));
    return Values(Concat(Grad(Sum(Square(MaxPool(Conv(x, w), 3))), {x, w}),
                         std::nullopt));
  };
  EXPECT_TRUE(gradients(1) == gradients(3));
}

}  // namespace
}  // namespace strida
