// tools/checks/numpy/gradients.py compares the numbers with PyTorch's.

#include <cmath>
#include <iterator>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/optim/optim.h"
#include "strida/tensor/plan.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::optim {
namespace {

using ::absl_testing::IsOk;
using ::testing::ElementsAre;
using ::testing::FloatEq;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Not;
using enum DType;

std::vector<float> Values(const Expr& x) {
  return Must(Must(Eval<float>(AsType(x, kF32))).ToVector());
}
Expr Vector(const std::vector<float>& values) {
  return AsArray(values, std::ssize(values), TestDevice());
}

class Optimizer : public testing::Test {
 protected:
  Optimizer() {
    EXPECT_THAT(model_.Add("a", Vector({1, -2})), IsOk());
    EXPECT_THAT(model_.Add("b", Vector({4}), /*requires_grad=*/false), IsOk());
  }
  Gradients Slopes() {
    return GradientsOf(Sum(model_["a"] * model_["b"]), model_);
  }

  Parameters model_;
};

TEST_F(Optimizer, SgdGathersMomentumAtARateThatVaries) {
  const Expr rate = Placeholder({}, kF32, TestDevice());
  const auto updates =
      Must(Sgd(model_, Slopes(), {.learning_rate = rate, .momentum = 0.5}));
  const Plan step = Must(Compile({rate}, {}, {.updates = updates}));
  for (const double value : {0.25, 0.5}) {
    ASSERT_THAT(step.Run({Must(Eval(Full({}, value, kF32, TestDevice())))}),
                IsOk());
  }
  EXPECT_THAT(Values(model_["a"]), ElementsAre(1 - 1 - 3, -2 - 1 - 3));
  EXPECT_THAT(Values(model_["b"]), ElementsAre(4));
  EXPECT_THAT(Values(StepCount(model_)), ElementsAre(2));
}

TEST_F(Optimizer, NesterovLooksOneStepAhead) {
  const auto updates =
      Must(Sgd(model_, {{"a", Vector({4, 8})}},
               {.learning_rate = 1, .momentum = 0.5, .nesterov = true}));
  for (int step = 0; step < 2; ++step) ASSERT_THAT(Assign(updates), IsOk());
  EXPECT_THAT(Values(model_["a"]), ElementsAre(1 - 6 - 7, -2 - 12 - 14));
}

// Adam's first step is its learning rate, whatever the gradient.
TEST_F(Optimizer, AParameterThatJoinsLateStartsAsAnyDoes) {
  const AdamWOptions options = {.learning_rate = 0.125, .weight_decay = 0};
  for (int i = 0; i < 4; ++i)
    ASSERT_THAT(Assign(Must(AdamW(model_, Slopes(), options))), IsOk());
  EXPECT_THAT(Values(model_["a"]),
              ElementsAre(FloatNear(0.5, 1e-5), FloatNear(-2.5, 1e-5)));
  ASSERT_THAT(model_.SetRequiresGrad("b", true), IsOk());
  ASSERT_THAT(Assign(Must(AdamW(model_, Slopes(), options))), IsOk());
  EXPECT_THAT(Values(model_["b"]), ElementsAre(FloatNear(4.125, 1e-5)));
}

TEST_F(Optimizer, GroupsShareOneStep) {
  const Gradients ones = {{"a", Vector({1, 1})}}, twos = {{"b", Vector({2})}};
  std::vector<Assignment> updates =
      Must(Sgd(model_, ones, {.learning_rate = 1}));
  absl::c_copy(Must(Sgd(model_, twos, {.learning_rate = 3})),
               std::back_inserter(updates));
  ASSERT_THAT(Assign(updates), IsOk());
  EXPECT_THAT(Values(Concat({model_["a"], model_["b"]})),
              ElementsAre(0, -3, -2));
  EXPECT_THAT(Values(StepCount(model_)), ElementsAre(1));
}

TEST_F(Optimizer, EachStepDrawsAnew) {
  const Expr kept =
      Dropout(Ones(4000, kF32, TestDevice()), 0.25, StepCount(model_));
  const Plan step =
      Must(Compile({}, {kept}, {.updates = Must(Sgd(model_, Slopes()))}));
  for (const int seed : {0, 1, 2}) {
    const Expr drawn = Must(step.Run({}))[0];
    EXPECT_EQ(Values(drawn), Values(Dropout(OnesLike(kept), 0.25, seed)));
    EXPECT_NE(Values(drawn), Values(kept));
    EXPECT_NEAR(Values(Mean(drawn == 0))[0], 0.25, 0.03);
    EXPECT_THAT(Values(Max(drawn)), ElementsAre(FloatEq(1 / 0.75)));
  }
}

TEST_F(Optimizer, ClipsOnlyWhatIsTooLong) {
  const Gradients gradients = {{"a", Vector({3, 0})}, {"b", Vector({4})}};
  EXPECT_THAT(Values(GlobalNorm(gradients)), ElementsAre(5));
  EXPECT_THAT(Values(ClipByNorm(gradients, 10)["b"]), ElementsAre(4));
  EXPECT_THAT(Values(ClipByNorm(gradients, 1)["b"]),
              ElementsAre(FloatNear(0.8, 1e-6)));
}

TEST_F(Optimizer, NamesWhatIsWrong) {
  EXPECT_THAT(ErrorOf(model_["c\n"]), HasSubstr("no parameter 'c\\n'"));
  EXPECT_THAT(ErrorOf(model_.Add("a", Vector({1}))), HasSubstr("already"));
  EXPECT_THAT(ErrorOf(model_.Add("n", Counting<int>(2))),
              HasSubstr("cannot require"));
  EXPECT_THAT(ErrorOf(AdamW(model_, Slopes(), {.beta2 = 1})),
              HasSubstr("AdamW: beta2 is 1"));
  EXPECT_THAT(ErrorOf(Sgd(model_, Slopes(), {.learning_rate = -1})),
              HasSubstr("learning rate -1"));
  EXPECT_THAT(ErrorOf(Sgd(model_, {{"a", Vector({1})}})),
              HasSubstr("'a': f32[1] is no gradient"));
  EXPECT_THAT(ErrorOf(model_.Add("optimizer.rate", Vector({1}))),
              HasSubstr("optimizer's state"));
  EXPECT_THAT(ErrorOf(Sgd(model_, {})), HasSubstr("no parameter requires"));
  EXPECT_THAT(ErrorOf(Sgd(model_, ClipByNorm(Slopes(), 0))),
              HasSubstr("max_norm is 0"));
  ASSERT_THAT(model_.Add("optimizer.exp_avg.a", Vector({1}), false), IsOk());
  EXPECT_THAT(ErrorOf(AdamW(model_, Slopes())),
              HasSubstr("it is f32[1], not f32[2]"));
  ASSERT_THAT(model_.Add("unused", Vector({1})), IsOk());
  EXPECT_THAT(ErrorOf(Sgd(model_, Slopes())), HasSubstr("'unused'"));
  EXPECT_THAT(ErrorOf(Dropout(Vector({1}), 1.5, 0)),
              HasSubstr("probability 1.5"));
  EXPECT_THAT(ErrorOf(Dropout(Vector({1}), 0.5, 0.5)),
              HasSubstr("not one integer"));
}

TEST(Losses, NeitherOverflowNorCancel) {
  const Expr logits =
      Reshape(Vector({1e4, -INFINITY, 0, 30, 0, -INFINITY}), {2, 3});
  const Expr labels = AsType(Vector({2, 0}), kI64);
  const auto tiny = FloatNear(std::exp(-30.0F), 1e-19);
  EXPECT_THAT(Values(CrossEntropy(logits, labels, {Reduction::kNone})),
              ElementsAre(1e4, tiny));
  const Expr shares = Reshape(Vector({0, 0, 1, 1, 0, 0}), {2, 3});
  EXPECT_THAT(Values(CrossEntropy(logits, shares, {Reduction::kNone})),
              ElementsAre(1e4, tiny));
  EXPECT_THAT(Values(KlDivergence(logits, shares, Reduction::kNone)),
              ElementsAre(1e4, tiny));
  EXPECT_THAT(Values(BinaryCrossEntropy(Vector({-30, 1e4}), Vector({0, 0}),
                                        Reduction::kNone)),
              ElementsAre(tiny, 1e4));
}

TEST(Losses, RefuseTargetsThatDoNotFit) {
  const Expr logits = Counting({2, 3});
  for (const float label : {-1, 3}) {
    const Expr loss = CrossEntropy(logits, AsType(Vector({0, label}), kI64));
    EXPECT_TRUE(absl::IsOutOfRange(Eval(loss).status())) << label;
  }
  const Expr ignored = AsType(Vector({-100, 2}), kI8);
  EXPECT_THAT(Values(CrossEntropy(logits, ignored, {.ignore_index = -100})),
              ElementsAre(FloatNear(0.407606, 1e-6)));
  EXPECT_THAT(ErrorOf(CrossEntropy(logits, Vector({0, 1}))),
              HasSubstr("neither labels nor"));
  EXPECT_THAT(ErrorOf(SquaredError(Counting({3, 1}), Counting(3))),
              HasSubstr("do not match"));
  EXPECT_THAT(HuberLoss(logits, logits, 0).status(), Not(IsOk()));
}

}  // namespace
}  // namespace strida::optim
