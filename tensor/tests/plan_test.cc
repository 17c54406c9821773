#include "strida/tensor/plan.h"

#include <cstddef>
#include <cstdint>
#include <random>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/types/span.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida {
namespace {

using ::absl_testing::IsOk;
using ::testing::HasSubstr;

int Kernels(absl::Span<const Expr> outputs) {
  return Must(Compile({}, outputs)).num_kernels();
}

TEST(Planner, FusesWhatItCan) {
  const Tensor<float> a = Counting({4, 4});
  const Tensor<uint8_t> bytes = Counting<uint8_t>(4);
  const Expr shared = Exp(a);
  EXPECT_EQ(Kernels({AsType(Where(a > bytes, Exp(a) * 2, Maximum(a, 1)) - bytes,
                            DType::kI64)}),
            1);
  EXPECT_EQ(Kernels({Sum((a - Transpose(a)) * (a - Transpose(a)))}), 1);
  EXPECT_EQ(Kernels({Relu(MatMul(a, Transpose(a)) + bytes)}), 1);
  EXPECT_EQ(Kernels({Relu(MatMul(a, Counting(4)) + Counting(4))}), 1);
  EXPECT_EQ(Kernels({shared, shared + 1, shared * 2}), 1);
  EXPECT_EQ(Kernels({Complex(a, a) * Complex(a, shared)}), 1);
  // A result is computed straight into its place.
  EXPECT_EQ(Kernels({Reshape(Transpose(a + 1), {8, 2, 1})}), 1);
  EXPECT_EQ(Kernels({Concat({a + 1, MatMul(a, a)}, 1)}), 2);
  EXPECT_EQ(Kernels({Slice(a, {Range(0, 0)}) + 1}), 0);
}

TEST(Planner, StoresWhatTwoKernelsUseRatherThanComputeItTwice) {
  const Tensor<float> a = Counting({2, 3});
  EXPECT_EQ(Must(Compile({}, {Sum(Exp(a), 0), Max(Exp(a), 1)})).Describe(),
            "map f32[2,3] -> f32[2,3]\n"
            "reduce f32[2,3] -> f32[3]\n"
            "reduce f32[2,3] -> f32[2]\n");
}

TEST(Planner, ReusesAPlanForOtherScalarsOffsetsAndTensors) {
  const Tensor<int> rows = Counting<int>({3, 2});
  for (int i = 0; i < 3; ++i) {
    EXPECT_THAT(rows.Slice({i}) * (i + 1),
                TensorEq<int>({2 * i * (i + 1), (2 * i + 1) * (i + 1)}));
    // The same graph, but for whether its two leaves are one.
    EXPECT_THAT(rows.Slice({i}) - rows.Slice({1}),
                TensorEq<int>({2 * i - 2, 2 * i - 2}));
  }
}

TEST(Planner, BroadcastsAReshapedCastOfAConstant) {
  const Expr ones = AsType(Ones(3, DType::kI32, TestDevice()), DType::kF32);
  EXPECT_THAT(ExpandDims(ones, 1) + Counting({3, 2}),
              TensorEq<float>({1, 2, 3, 4, 5, 6}, {3, 2}));
}

TEST(Planner, SplitsWhatIsOverTheLimits) {
  const Tensor<int> rows = Counting<int>({100, 2});
  Expr sum = 0;
  for (int i = 0; i < 100; ++i) sum = sum + rows.Slice({i}) * 3;
  EXPECT_THAT(sum, TensorEq<int>({29700, 30000}));
}

TEST(Plan, TakesAnyLayoutAndOverlap) {
  const Expr x = Placeholder({2, 2}, DType::kF32, TestDevice());
  const Plan plan = Must(Compile({x}, {MatMul(x, Counting({2, 2})), x}));
  Tensor<float> a = Counting({2, 2});
  Tensor<float> b = Counting({2, 2});
  EXPECT_THAT(Must(plan.Run({a.Transpose()}))[0],
              TensorEq<float>({4, 6, 6, 10}, {2, 2}));
  ASSERT_THAT(plan.Run({a}, {a, b.Mut().Transpose()}), IsOk());
  EXPECT_THAT(a, TensorEq<float>({2, 3, 6, 11}, {2, 2}));
  EXPECT_THAT(b, TensorEq<float>({0, 2, 1, 3}, {2, 2}));
}

TEST(Plan, TakesComplexEmptyAndUnusedInputs) {
  const std::vector<Expr> inputs = {Placeholder(2, DType::kC64, TestDevice()),
                                    Placeholder(0, DType::kC64, TestDevice()),
                                    Placeholder({}, DType::kF32, TestDevice())};
  const Plan plan =
      Must(Compile(inputs, {Imag(Concat({inputs[1], inputs[0]}))}));
  const Tensor<> z = Must(Eval(Complex(Counting(2), Counting(2) + 5)));
  EXPECT_THAT(
      Must(plan.Run({z, Must(z.Slice({Range(0, 0)})), Counting({})}))[0],
      TensorEq<float>({5, 6}));
}

TEST(Plan, ReportsEachKernelAndCanBeStopped) {
  const Expr product = MatMul(Counting({2, 2}), Counting({2, 2}));
  const Expr shifted = product * 2 + 1;
  const Expr sorted = Sort(shifted);
  const Plan plan =
      Must(Compile({}, {sorted}, {.marks = {product, shifted, sorted}}));
  ASSERT_EQ(plan.num_kernels(), 2);
  EXPECT_EQ(plan.kernels()[0].marks, std::vector({0, 1}));
  EXPECT_EQ(plan.kernels()[1].marks, std::vector({2}));
  std::vector<int> seen;
  const auto stop = [&](int kernel) {
    seen.push_back(kernel);
    return absl::CancelledError("enough");
  };
  EXPECT_EQ(ErrorOf(plan.RunObserved({}, stop)), "enough");
  EXPECT_EQ(seen, std::vector({0}));
}

TEST(Plan, NamesMisuse) {
  const Expr x = Placeholder(2, DType::kF32, TestDevice());
  const Plan plan = Must(Compile({x}, {x + 1}));
  EXPECT_THAT(ErrorOf(Eval(x + 1)), HasSubstr("placeholder has no value"));
  EXPECT_THAT(ErrorOf(Eval(Expr(1) + 2)), HasSubstr("has no device"));
  EXPECT_THAT(ErrorOf(Compile({x + 1}, {x})), HasSubstr("not a Placeholder"));
  const Expr z = Conj(Placeholder(2, DType::kC64, TestDevice()));
  EXPECT_THAT(ErrorOf(Compile({z}, {z})), HasSubstr("not a Placeholder"));
  EXPECT_THAT(ErrorOf(Compile({x, x}, {x})), HasSubstr("input 1 is repeated"));
  EXPECT_THAT(ErrorOf(plan.Run({})), HasSubstr("has 1 inputs, not 0"));
  EXPECT_THAT(ErrorOf(plan.Run({Counting(3)})), HasSubstr("input 0 is f32[3]"));
}

// Grows a random graph over 4 by 4 integers twice: as one expression, and a
// node at a time, with no chance of fusion or aliasing.
class RandomGraph {
 public:
  RandomGraph(uint32_t seed, absl::Span<const TensorView<>> leaves)
      : random_(seed) {
    for (const TensorView<>& leaf : leaves) {
      fused.emplace_back(leaf);
      stepwise.emplace_back(leaf.Clone());
    }
    for (uint32_t steps = 1 + Below(7); steps > 0; --steps) {
      const uint32_t op = Below(15);
      const size_t i = fused.size() - 1 - Below(2);
      const size_t j = Below(fused.size());
      fused.push_back(Apply(op, fused[i], fused[j]));
      stepwise.emplace_back(Eval(Apply(op, stepwise[i], stepwise[j])));
    }
  }

  uint32_t Below(size_t n) { return random_() % n; }

  std::vector<Expr> fused;
  std::vector<Expr> stepwise;

 private:
  static Expr Apply(uint32_t op, const Expr& a, const Expr& b) {
    const auto order = [&] { return Slice(b, {0}) & 3; };
    switch (op) {
      case 0:
        return a + b;
      case 1:
        return a * 3 - b;
      case 2:
        return Where(a < b, a, -b);
      case 3:
        return Transpose(a);
      case 4:
        return Flip(a, 1);
      case 5:
        return Reshape(Transpose(Reshape(a, {2, 8})), {4, 4});
      case 6:
        return Reshape(
            MatMul(Reshape(a, {8, 2}), Slice(b, {Range(0, 2), Range(0, 2)})),
            {4, 4});
      case 13:
        return MatMul(a, b);
      case 7:
        return b + Max(a, 1, /*keepdims=*/true);
      case 8:
        return Concat(
            {Slice(a, {kAll, Range(0, 1)}), Slice(b, {kAll, Range(1, 4)})}, 1);
      case 9:
        return Reshape(Stack({Max(a, 0), Min(b, 1), Diagonal(a), order()}),
                       {4, 4});
      case 10:
        return Take(a, order(), 1);
      case 11:
        return Scatter(a, {order()}, b);
      case 12:
        return PutAlongAxis(a, b & 3, 1, 1, ScatterMode::kAdd);
      default:
        return Sort(a, 0);
    }
  }

  std::mt19937 random_;
};

TEST(Planner, RandomGraphsWithAliasingMatchStepwiseEvaluation) {
  // A GPU compiles a shader for nearly every graph.
  const uint32_t trials = TestDevice().info().is_host ? 3000 : 40;
  for (uint32_t seed = 0; seed < trials; ++seed) {
    Tensor<> memory = Must(Eval(Counting<int>({5, 4}) * 7 % 11));
    const TensorMut<> top = Must(memory.Mut().Slice({Range(0, 4)}));
    const TensorMut<> bottom = Must(memory.Mut().Slice({Range(1, 5)}));
    const Tensor<> apart = Counting<int>({4, 4});
    RandomGraph graph(seed,
                      {seed % 4 == 0 ? bottom.View() : apart.View(), top});

    const size_t other = graph.Below(graph.fused.size());
    const auto both = Must(Eval(graph.fused.back(), graph.fused[other]));
    ASSERT_THAT(both[0], TensorEq(graph.stepwise.back())) << seed;
    ASSERT_THAT(both[1], TensorEq(graph.stepwise[other])) << seed;

    const TensorMut<> out = seed % 3 == 0 ? top.Transpose() : top;
    ASSERT_THAT(Assign(out, graph.fused.back()), IsOk());
    ASSERT_THAT(out, TensorEq(graph.stepwise.back())) << seed;
  }
}

}  // namespace
}  // namespace strida
