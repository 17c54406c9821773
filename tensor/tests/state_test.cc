// Writes: many at once, by plans, and under plans.

#include <cstddef>
#include <cstdint>
#include <functional>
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
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Tensor<> Filled(const Shape& shape, float value) {
  return Must(Eval(Full(shape, value, DType::kF32, TestDevice())));
}

TEST(AssignMany, ReadsEveryInputFirst) {
  Tensor<float> a = Counting(3);
  Tensor<float> b = Must(Eval<float>(a + 10));
  ASSERT_THAT(Assign({{a, b}, {b, a}}), IsOk());
  EXPECT_THAT(a, TensorEq<float>({10, 11, 12}));
  EXPECT_THAT(b, TensorEq<float>({0, 1, 2}));
  ASSERT_THAT(Assign({{a, a - b}, {b, b - Sum(a)}}), IsOk());
  EXPECT_THAT(a, TensorEq<float>({10, 10, 10}));
  EXPECT_THAT(b, TensorEq<float>({-33, -32, -31}));
}

TEST(AssignMany, WritesNothingIfOneIsWrong) {
  Tensor<float> a = Counting(2);
  Tensor<int> b = Counting<int>(2);
  EXPECT_THAT(ErrorOf(Assign({{a, 7}, {b, a}})), HasSubstr("f32 into i32"));
  EXPECT_THAT(a, TensorEq<float>({0, 1}));
}

// Windows on one buffer, in any relation, against copies made beforehand.
TEST(AssignMany, RandomOverlapsMatchCopies) {
  for (uint32_t seed = 0; seed < (TestDevice().info().is_host ? 1500 : 25);
       ++seed) {
    std::mt19937 random(seed);
    Tensor<int> memory = Counting<int>(24);
    Tensor<int> expected = Counting<int>(24);
    const auto range = [&] {
      const auto start = static_cast<int64_t>(random() % 5 * 4);
      const Range choices[] = {Range(start, start + 4), Range(start, start + 4),
                               Range(start + 1, start + 8, 2),
                               Range(start + 4, start, -1)};
      return choices[random() % 4];
    };
    std::vector<Assignment> assignments;
    std::vector<std::pair<Range, Tensor<>>> results;
    for (uint32_t count = 1 + random() % 3; count > 0; --count) {
      const Range to = range();
      const Expr x = memory.Slice({random() % 2 == 0 ? to : range()});
      const Expr y = memory.Slice({range()});
      const Expr choices[] = {x, x * 2 + y, x + Max(y), Scatter(x, {y & 3}, 9)};
      const Expr& value = choices[random() % 4];
      assignments.push_back({Must(memory.Mut().Slice({to})), value});
      results.emplace_back(to, Must(Eval(value)));
    }
    for (const auto& [to, value] : results) {
      ASSERT_THAT(Assign(expected.Mut().Slice({to}), value), IsOk());
    }
    ASSERT_THAT(
        seed % 2 == 0
            ? Assign(assignments)
            : Must(Compile({}, {}, {.updates = assignments})).Run({}, {}),
        IsOk());
    ASSERT_THAT(memory, TensorEq(expected)) << seed;
  }
}

TEST(PlanState, WritesOneRowOfACacheInPlace) {
  for (const int heads : {1, 2}) {
    Tensor<> cache = Filled({heads, 1000, 2}, 0);
    const Expr at = Placeholder({1, 1, 1}, DType::kI32, TestDevice());
    const Expr row = Placeholder({heads, 1, 2}, DType::kF32, TestDevice());
    const Expr updated = PutAlongAxis(cache, at, row, 1);
    const Plan plan = Must(Compile({at, row}, {Sum(Reshape(updated, -1))},
                                   {.updates = {{cache, updated}}}));
    ASSERT_EQ(plan.num_kernels(), 2) << plan.Describe();
    EXPECT_THAT(plan.kernels()[0].description, HasSubstr("scatter"));
    for (int i = 1; i <= 3; ++i) {
      const Tensor<> position =
          Must(AsArray<int>({i}, {1, 1, 1}, TestDevice()));
      EXPECT_THAT(Must(plan.Run({position, Filled({heads, 1, 2}, 1)}))[0],
                  TensorEq<float>({2.0F * heads * i}, {}));
    }
  }
}

TEST(PlanState, OutputsSeeTheStateFromBeforeTheRun) {
  Tensor<> count = Filled({}, 0);
  const Plan plan =
      Must(Compile({}, {count}, {.updates = {{count, count + 1}}}));
  EXPECT_THAT(Must(plan.Run({}))[0], TensorEq<float>({0}, {}));
  EXPECT_THAT(Must(plan.Run({}))[0], TensorEq<float>({1}, {}));
  EXPECT_THAT(count, TensorEq<float>({2}, {}));
}

TEST(PlanState, TakesStridedComplexInputs) {
  const Expr x = Placeholder({2, 2}, DType::kC64, TestDevice());
  const Plan plan = Must(Compile({x}, {x * x}));
  const Tensor<> z = Must(Eval(Complex(Counting({2, 2}), 1)));
  EXPECT_THAT(Must(plan.Run({z.Transpose()}))[0], TensorEq(Transpose(z * z)));
  EXPECT_THAT(Must(plan.Run({z}))[0], TensorEq(z * z));
}

// Large enough for a device to pack the weights.
class Weights : public ::testing::Test {
 protected:
  static constexpr int kSize = 128;

  Plan Layer(const Expr& weights) const {
    return Must(Compile({x_}, {Max(MatMul(x_, weights) + b_)}));
  }
  float Run(const Plan& plan) const {
    return Must(Must(plan.Run({input_}))[0].Item<float>());
  }

  Tensor<> w_ = Filled({kSize, kSize}, 1);
  Tensor<> b_ = Filled(kSize, 1);
  const Tensor<> input_ = Filled({32, kSize}, 1);
  const Expr x_ = Placeholder({32, kSize}, DType::kF32, TestDevice());
};

TEST_F(Weights, APlanSeesEveryKindOfWrite) {
  const std::vector<float> twos(size_t{kSize} * kSize, 2);
  const std::function<absl::Status()> writes[] = {
      [&] { return Assign(w_, 2); },
      [&] { return Assign({{w_, 2}}); },
      [&] { return Gemm(2.0 / kSize, w_, w_, 0, w_); },
      [&] {
        return w_.Mut().WriteBytes(
            {reinterpret_cast<const std::byte*>(twos.data()),
             twos.size() * sizeof(float)});
      },
      [&] { return w_.Mut().Set<float>({0, 0}, kSize + 1); },
      [&] { return Must(Compile({}, {w_ * 2})).Run({}, {w_}); },
      [&] {
        return Must(Compile({}, {}, {.updates = {{w_, w_ + 1}}})).Run({}, {});
      }};
  for (const auto& write : writes) {
    ASSERT_THAT(Assign({{w_, 1}, {b_, 1}}), IsOk());
    const Plan plan = Layer(w_);
    EXPECT_EQ(Run(plan), 129);
    ASSERT_THAT(write(), IsOk());
    ASSERT_THAT(Assign(b_, 1000), IsOk());
    EXPECT_EQ(Run(Layer(w_)), 1256) << &write - writes;
    EXPECT_EQ(Run(plan), 1256) << &write - writes;
    ASSERT_THAT(Assign(w_, 3), IsOk());
    EXPECT_EQ(Run(plan), 1384) << &write - writes;
  }
}

TEST_F(Weights, APlanSeesWritesThroughPointers) {
  if (!TestDevice().info().is_host) return;
  const Plan before = Layer(w_);
  EXPECT_EQ(Run(before), 129);
  const auto cells = Must(w_.Mut().AccessMut<float, 2>());
  const Plan after = Layer(w_);
  std::vector<float> memory(size_t{kSize} * kSize, 1);
  const Plan wrapping = Layer(
      WrapMemory(absl::MakeConstSpan(memory), {kSize, kSize}, TestDevice()));
  for (const float value : {2.0F, 3.0F}) {
    memory[0] = cells(0, 0) = value;
    EXPECT_THAT((std::vector{Run(before), Run(after), Run(wrapping)}),
                ElementsAre(128 + value, 128 + value, 128 + value));
  }
}

TEST(Prepack, HasTheSameValuesForEveryUse) {
  for (const auto& [k, n] :
       {std::pair(64, 128), {401, 70}, {900, 333}, {3, 2}}) {
    const Tensor<> w = Must(Eval(Transpose(Counting({n, k})) % 7));
    const Expr packed = Prepack(w);
    EXPECT_THAT(packed, TensorEq(w));
    const Tensor<> ids =
        Must(AsArray<int64_t>({1, -1, 0, -2}, {2, 2}, TestDevice()));
    for (const int axis : {0, 1}) {
      EXPECT_THAT(Take(packed, ids, axis), TensorEq(Take(w, ids, axis)));
      const Expr taken = Take(Transpose(packed), ids, axis);
      EXPECT_THAT(taken, TensorEq(Take(Transpose(w), ids, axis)));
      EXPECT_THAT(Must(Compile({}, {taken})).Describe(),
                  ::testing::Not(HasSubstr("map u32")));
      const auto beyond = Eval<float>(Take(packed, w.shape()[axis], axis));
      EXPECT_TRUE(absl::IsOutOfRange(beyond.ok() ? beyond->ToVector().status()
                                                 : beyond.status()));
    }
    for (const Shape& shape : {Shape{k}, {5, k}, {2, 50, k}}) {
      const Tensor<> x = Must(Eval(Counting(shape) % 5));
      const Expr product = Relu(MatMul(x, packed) - 100);
      EXPECT_THAT(product, TensorEq(Relu(MatMul(x, w) - 100))) << k << shape;
      EXPECT_EQ(Must(Compile({}, {product})).num_kernels(), 1);
    }
  }
  EXPECT_THAT(ErrorOf(Prepack(Counting(3))), HasSubstr("is not a matrix"));
}

TEST(ScaledDotProductAttention, KeepsTheRangeOfAWiderMask) {
  const Expr ones = Ones({1, 1}, DType::kF16, TestDevice());
  EXPECT_THAT(
      ScaledDotProductAttention(ones, ones, ones, {.mask = Filled(1, -1e6)}),
      TensorEq(ones));
}

TEST(RotaryEmbedding, TurnsEachPair) {
  const Tensor<float> x = Counting({2, 5});
  const Tensor<> cos = Must(AsArray<float>({0, 0.5}, 2, TestDevice()));
  const Tensor<> sin = Must(AsArray<float>({1, -2}, 2, TestDevice()));
  EXPECT_THAT(RotaryEmbedding(x, cos, sin),
              TensorEq<float>({-2, 6.5, 0, -0.5, 4, -7, 19, 5, -8, 9}, {2, 5}));
  EXPECT_THAT(
      RotaryEmbedding(x, cos, sin, {.interleaved = true}),
      TensorEq<float>({-1, 0, 7, -2.5, 4, -6, 5, 19.5, -10, 9}, {2, 5}));
  EXPECT_THAT(ErrorOf(RotaryEmbedding(Counting(3), cos, sin)),
              HasSubstr("do not suit"));
}

}  // namespace

}  // namespace strida
