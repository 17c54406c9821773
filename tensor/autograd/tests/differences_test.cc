// Every rule, and its own gradient, against central differences in f64.

#include <cmath>
#include <cstddef>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/autograd/grad.h"
#include "strida/tensor/autograd/tests/cases.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::autograd {
namespace {

using Function = absl::FunctionRef<Expr(Inputs)>;

double ValueOf(const Expr& x) {
  return Must(Must(Eval<double>(x)).ToVector())[0];
}

Expr Direction(const Expr& x, int seed) {
  return Must(Eval(RandomNormal(x.shape(), DType::kF64, CpuDevice(), seed)));
}

void ExpectSlopes(Function function, const std::vector<Expr>& inputs) {
  constexpr double kStep = 1e-6;
  const std::vector<Expr> gradients =
      Grad(function(inputs), inputs, {.allow_unused = true});
  for (size_t i = 0; i < inputs.size(); ++i) {
    ASSERT_TRUE(gradients[i].ok()) << gradients[i].status();
    ASSERT_EQ(gradients[i].shape(), inputs[i].shape());
    for (const int seed : {11, 12}) {
      const Expr direction = Direction(inputs[i], seed);
      const auto at = [&](double step) {
        std::vector<Expr> moved = inputs;
        moved[i] = Eval(inputs[i] + step * direction);
        return ValueOf(function(moved));
      };
      const double slope = (at(kStep) - at(-kStep)) / (2 * kStep);
      EXPECT_NEAR(ValueOf(Sum(gradients[i] * direction)), slope,
                  1e-6 * (1 + std::abs(slope)))
          << "input " << i;
    }
  }
}

class Differences : public testing::TestWithParam<size_t> {
 protected:
  const Case& test_ = Cases()[GetParam()];
  const std::vector<Expr> inputs_ = InputsOf(test_, DType::kF64, CpuDevice());
};

TEST_P(Differences, MatchTheGradient) {
  ExpectSlopes([&](Inputs x) { return LossOf(test_, x); }, inputs_);
}

TEST_P(Differences, MatchItsGradient) {
  const auto slope = [&](Inputs x) {
    Expr sum = 0;
    for (const Expr& g : Grad(LossOf(test_, x), x))
      sum = sum + Sum(g * Direction(g, 13));
    return sum;
  };
  ExpectSlopes(slope, inputs_);
}

INSTANTIATE_TEST_SUITE_P(, Differences,
                         testing::Range(size_t{0}, Cases().size()),
                         [](const auto& info) {
                           return Cases()[info.param].name;
                         });

}  // namespace
}  // namespace strida::autograd
