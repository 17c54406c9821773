// Operations that are spelled out get their kernels, and keep their values.

#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numbers>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr MatchTolerance kClose = {.relative = 1e-5, .absolute = 1e-5};
constexpr float kLowest = std::numeric_limits<float>::lowest();

Tensor<> Random(const Shape& shape, uint64_t seed) {
  return Must(Eval(RandomNormal(shape, DType::kF32, TestDevice(), seed)));
}

// A spelling that passes each intermediate value through its argument.
using Step = std::function<Expr(const Expr&)>;
using Spelling = std::function<Expr(const Step&)>;

// Checks it against itself one step at a time, and describes its kernels.
std::string Check(const Spelling& spelling, MatchTolerance tolerance = kClose) {
  const Expr whole = spelling([](const Expr& x) { return x; });
  EXPECT_THAT(whole,
              TensorNear(spelling([](const Expr& x) { return Expr(Eval(x)); }),
                         tolerance));
  return Must(Compile({}, {whole})).Describe();
}

class Attention : public ::testing::Test {
 protected:
  Expr Scores() const { return MatMul(q_, MatrixTranspose(k_)); }
  void ExpectFused(const Step& masking,
                   const Step& cleaning = std::identity()) {
    const std::string kernels = Check([&](const Step& step) {
      return MatMul(step(cleaning(Softmax(step(masking(step(Scores())))))), v_);
    });
    EXPECT_THAT(kernels, HasSubstr("attention"));
    EXPECT_THAT(kernels, Not(HasSubstr("-> f32[2,4,5,7]")));
  }

  const Tensor<> q_ = Random({2, 4, 5, 8}, 1);
  const Tensor<> k_ = Random({2, 4, 7, 8}, 2);
  const Tensor<> v_ = Random({2, 4, 7, 3}, 3);
  const Tensor<> bias_ = Random({2, 1, 1, 7}, 4);
};

TEST_F(Attention, IsFusedWithEachKindOfMask) {
  const Expr keep = Tril(Ones({5, 7}, DType::kBool, TestDevice()), -1);
  ExpectFused([](const Expr& s) { return s; });
  ExpectFused([&](const Expr& s) { return s / 3 + bias_; });
  ExpectFused(
      [&](const Expr& s) { return Where(keep, s * 0.3, kLowest) + bias_; });
  ExpectFused([&](const Expr& s) { return Where(~keep, -INFINITY, s); });
  ExpectFused(
      [&](const Expr& s) {
        return Where(keep, 0.0F, -INFINITY * Abs(bias_)) + s;
      },
      [](const Expr& p) { return Where(IsNan(p), 0, p); });
}

TEST_F(Attention, IsLeftAloneWhenItIsSomethingElse) {
  const Step others[] = {[&](const Expr& s) { return (s + bias_) * 2; },
                         [&](const Expr& s) { return Where(bias_ > 0, s, -3); },
                         [&](const Expr& s) { return s * bias_; },
                         [](const Expr& s) {
                           return AsType(AsType(s, DType::kBF16), DType::kF32);
                         }};
  for (const Step& other : others) {
    EXPECT_THAT(Check([&](const Step& step) {
                  return MatMul(step(Softmax(other(Scores()))), v_);
                }),
                Not(HasSubstr("attention")));
  }
}

TEST_F(Attention, ZeroesNanWeightsButNotNanValues) {
  const Tensor<> q = Must(Eval(Where(q_ > 1.5, NAN, q_)));
  const Tensor<> v = Must(Eval(Where(v_ > 1.5, INFINITY, v_)));
  EXPECT_THAT(Check([&](const Step& step) {
                const Expr weights = Softmax(MatMul(q, MatrixTranspose(k_)));
                return MatMul(step(Where(IsNan(weights), 0, weights)), v);
              }),
              HasSubstr("attention"));
}

TEST_F(Attention, DoesNotRoundAWideResult) {
  const Tensor<> zeros = Must(Eval(Zeros({1, 1}, DType::kBF16, TestDevice())));
  const Tensor<> v =
      Must(Eval(AsType(Counting({4, 1}) * 100.5 + 0.01, DType::kBF16)));
  Check([&](const Step& step) {
    const Expr weights = Softmax(MatMul(zeros, Transpose(v)));
    return MatMul(step(AsType(weights, DType::kF32)), AsType(v, DType::kF32));
  });
}

TEST_F(Attention, FollowsAScaleThatChanges) {
  for (const double scale : {0.5, 2.0, 0.5, -1.0}) {
    ExpectFused([&](const Expr& s) { return s * scale; });
  }
}

TEST_F(Attention, ReadsRepeatedHeadsWithNoCopy) {
  const Tensor<> k = Random({2, 2, 7, 8}, 5);
  const auto repeated = [](const Expr& x) {
    return Reshape(BroadcastTo(ExpandDims(x, 2), {2, 2, 2, 7, 8}),
                   {2, 4, 7, 8});
  };
  const std::string kernels = Check([&](const Step& step) {
    const Expr keys =
        Reshape(MatrixTranspose(Reshape(repeated(k), {8, 7, 8})), {2, 4, 8, 7});
    return MatMul(step(Softmax(MatMul(q_ * 0.5, keys * 0.5) + bias_)),
                  repeated(k));
  });
  EXPECT_THAT(kernels, ::testing::MatchesRegex("attention[^\n]*\n"));
}

TEST_F(Attention, IsFusedInHalfPrecision) {
  const auto half = [](const Expr& x) { return Eval(AsType(x, DType::kF16)); };
  EXPECT_THAT(Check(
                  [&](const Step& step) {
                    const Expr scores =
                        MatMul(half(q_), MatrixTranspose(half(k_))) / 3 +
                        half(bias_);
                    const Expr weights = Softmax(AsType(scores, DType::kF32));
                    return MatMul(step(AsType(weights, DType::kF16)), half(v_));
                  },
                  {.absolute = 1e-2}),
              HasSubstr("attention f16"));
}

TEST(Normalization, IsOneKernelHoweverItIsSpelled) {
  for (const Shape& shape : {Shape{3, 2, 40}, Shape{1, 40}}) {
    const Tensor<> x = Random(shape, 1);
    const Tensor<> w = Random(40, 2);
    const auto mean = [](const Expr& y) { return Mean(y, -1, true); };
    const Spelling spellings[] = {
        [&](const Step& step) {
          const Expr root = Sqrt(mean(Pow(x - mean(x), 2)) + 1e-5);
          return (x - mean(x)) / step(root) * w + w;
        },
        [&](const Step& step) {
          return w * (x * step(1 / Sqrt(mean(x * x) + 0.5)));
        },
        [&](const Step& step) {
          return x * step(Pow(mean(Square(x)) + 0.25, -0.5));
        }};
    for (const Spelling& spelling : spellings) {
      EXPECT_THAT(Check(spelling),
                  ::testing::MatchesRegex("normalize[^\n]*\n"));
    }
  }
}

TEST(Normalization, IsLeftAloneWhenItIsSomethingElse) {
  const Tensor<> x = Random({6, 6}, 1);
  const Expr squares = x * x;
  for (const Expr& spread :
       {Sum(squares, -1, true) / 5, Mean(squares, 0, true), Mean(squares, -1),
        Mean(x * Transpose(x), -1, true) + 9}) {
    EXPECT_THAT(
        Check([&](const Step& step) { return x / step(Sqrt(spread + 0.1)); }),
        Not(HasSubstr("normalize")));
  }
}

TEST(Gelu, HasTheBitsOfTheNamedOperation) {
  const Tensor<> x = Must(Eval(Random(200, 1) * 4));
  const Expr gate = 1 + Tanh(0.7978845608 * (x + 0.044715 * Pow(x, 3)));
  EXPECT_THAT(x * (Erf(x / std::numbers::sqrt2) + 1) * 0.5,
              TensorBitsEq(Gelu(x)));
  for (const Expr& spelled : {0.5 * x * gate, x * (gate / 2)}) {
    EXPECT_THAT(spelled, TensorBitsEq(Gelu(x, GeluApproximation::kTanh)));
  }
  const Expr other = 1 + Tanh(0.8 * (x + 0.044715 * Pow(x, 3)));
  EXPECT_THAT(0.5 * x * other, TensorBitsEq(0.5 * x * Eval(other)));
  EXPECT_THAT(0.4 * x * gate, TensorBitsEq(0.4 * x * Eval(gate)));
}

}  // namespace

}  // namespace strida
