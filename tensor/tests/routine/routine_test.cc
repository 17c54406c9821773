// The way of a routine through the planner and a device.

#include "strida/tensor/backend/routine.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/tensor/backend/host.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/shader_list.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida {
namespace {

using backend::RoutineKernel;
using backend::ShaderArray;
using backend::ShaderList;
using ::testing::HasSubstr;
using ::testing::Not;

// The routine "spread" takes an f32 matrix x with no negative element. It gives
// x's rows reversed and times an attribute, their sums, and -x * x^T.
enum Result : uint8_t { kReversed, kSums, kGram };

absl::Status Negative(int64_t row, int64_t column) {
  return absl::InvalidArgumentError(
      absl::StrCat("negative at [", row, ",", column, "]"));
}

class HostSpread final : public backend::HostRoutine {
 public:
  explicit HostSpread(RoutineKernel kernel) : kernel_(std::move(kernel)) {}

  absl::Status Run(absl::Span<std::byte* const> operands) const override {
    const auto at = [&](int operand, int64_t i, int64_t j) -> float& {
      const Dims& strides = operand == 0 ? kernel_.inputs[0].strides
                                         : kernel_.outputs[operand - 1].strides;
      return reinterpret_cast<float*>(
          operands[operand])[i * strides.front() + j * strides.back()];
    };
    const int64_t rows = kernel_.inputs[0].shape[0];
    const int64_t columns = kernel_.inputs[0].shape[1];
    for (int64_t i = 0; i < rows; ++i) {
      at(1 + kSums, i, 0) = 0;
      for (int64_t j = 0; j < rows; ++j) at(1 + kGram, i, j) = 0;
      for (int64_t k = 0; k < columns; ++k) {
        if (at(0, i, k) < 0) return Negative(i, k);
        at(1 + kReversed, i, columns - 1 - k) =
            at(0, i, k) * static_cast<float>(kernel_.attributes[0]);
        at(1 + kSums, i, 0) += at(0, i, k);
        for (int64_t j = 0; j < rows; ++j) {
          at(1 + kGram, i, j) -= at(0, i, k) * at(0, j, k);
        }
      }
    }
    return absl::OkStatus();
  }

 private:
  RoutineKernel kernel_;
};

absl::StatusOr<std::unique_ptr<backend::HostRoutine>> PrepareSpread(
    const RoutineKernel& kernel, backend::Host& /*host*/) {
  return std::make_unique<HostSpread>(kernel);
}

constexpr backend::ShaderFile kFiles[] = {
#include "strida/tensor/tests/routine/shaders.inc"
};

absl::Status AddSpread(const RoutineKernel& kernel, ShaderList& shaders) {
  using enum backend::ShaderProduct::Use;
  const ShaderArray x = shaders.input(0);
  const int64_t rows = x.shape[0];
  const int64_t columns = x.shape[1];
  STRIDA_RETURN_IF_ERROR(
      shaders.Add({.name = "spread",
                   .files = kFiles,
                   .batch = {rows},
                   .arrays = {{"x", x},
                              {"reversed", shaders.output(kReversed), true},
                              {"sums", shaders.output(kSums), true}},
                   .parameters = {{"columns", columns}},
                   .reals = {{"factor", x.dtype,
                              static_cast<double>(kernel.attributes[0])}},
                   .explain = Negative,
                   .group_size = 8,
                   .groups = (rows + 7) / 8,
                   .work = 64.0 * static_cast<double>(rows * columns)}));
  // In a roundabout way, to try each use on parts of arrays.
  const ShaderArray gram = shaders.output(kGram);
  const ShaderArray head = x.Slice(1, 0, 1);
  const ShaderArray tail = x.Slice(1, 1, columns - 1);
  STRIDA_RETURN_IF_ERROR(shaders.Multiply({head, head.Transposed(), gram}));
  STRIDA_RETURN_IF_ERROR(
      shaders.Multiply({tail, tail.Transposed(), gram, kAdd}));
  STRIDA_RETURN_IF_ERROR(
      shaders.Multiply({x, x.Transposed(), gram, kSubtract}));
  return shaders.Multiply({x, x.Transposed(), gram, kSubtract});
}

graph::Operands Expected(const Expr& x, int64_t factor = 2) {
  return {Flip(x, 1) * factor, Sum(x, 1), -MatMul(x, MatrixTranspose(x))};
}

Expr Decompose(const graph::Node& call) {
  return graph::Tuple(
      Expected(call.inputs[0], call.Get<graph::RoutineAttributes>().own[0]));
}

constexpr graph::Operation kOperation = {"Spread", Decompose};
constexpr backend::Routine kStrided = {"spread", false, PrepareSpread,
                                       AddSpread};
constexpr backend::Routine kDense = {"spread", true, PrepareSpread, AddSpread};
constexpr backend::Routine kDeclined = {"spread"};

class RoutineTest : public testing::TestWithParam<const backend::Routine*> {
 protected:
  static graph::Operands Spread(const Expr& x, int64_t factor = 2) {
    const int64_t rows = x.shape()[0];
    return graph::CallRoutine(kOperation, *GetParam(), {x},
                              {{DType::kF32, x.shape()},
                               {DType::kF32, {rows}},
                               {DType::kF32, {rows, rows}}},
                              {factor});
  }

  // `use` makes the roots from the results.
  template <typename Use>
  static void Check(const Expr& x, Use use) {
    const std::vector<Expr> expected = use(Expected(x));
    const std::vector<Tensor<>> actual = Must(EvalAll(use(Spread(x))));
    for (size_t i = 0; i < actual.size(); ++i) {
      EXPECT_THAT(actual[i], TensorEq(expected[i])) << "root " << i;
    }
  }
};

INSTANTIATE_TEST_SUITE_P(All, RoutineTest,
                         testing::Values(&kStrided, &kDense, &kDeclined));

using Roots = std::vector<Expr>;

Roots Every(const graph::Operands& results) {
  return {results.begin(), results.end()};
}

TEST_P(RoutineTest, TakesAnyInput) {
  const Tensor<float> x = Counting({12, 12});
  for (const Expr& input :
       Roots{x, MatrixTranspose(x), Flip(x), x + 1,
             BroadcastTo(Counting({5}), {3, 5}), Counting({1, 1}),
             Ones({2, 3}, DType::kF32, TestDevice())}) {
    Check(input, Every);
  }
}

TEST_P(RoutineTest, LeavesResultsUnused) {
  for (const int index : {kReversed, kSums, kGram}) {
    Check(Counting({3, 4}), [&](const auto& r) { return Roots{r[index]}; });
  }
}

TEST_P(RoutineTest, GivesResultsToAnyUse) {
  const Tensor<float> x = Counting({3, 3});
  Check(x,
        [](const auto& r) { return Roots{r[kSums], r[kSums], r[kSums] + 1}; });
  Check(x, [](const auto& r) {
    return Roots{MatrixTranspose(r[kReversed]), Reshape(r[kGram], 9),
                 Flip(r[kSums])};
  });
  Check(x, [](const auto& r) {
    return Roots{Concat({r[kGram], ExpandDims(r[kSums], 1), r[kReversed]}, 1)};
  });
  Check(x, [](const auto& r) {
    return Roots{Concat({r[kReversed], r[kReversed]}), r[kReversed]};
  });
  Check(x,
        [](const auto& r) { return Roots{Complex(r[kReversed], r[kGram])}; });
  Check(x, [](const auto& r) {
    return Roots{MatMul(r[kGram], r[kReversed]) + r[kSums], Sum(r[kGram])};
  });
}

TEST_P(RoutineTest, TellsCallsApart) {
  const Tensor<float> x = Counting({2, 3});
  EXPECT_THAT(
      Spread(x)[kReversed] + Spread(x)[kReversed] + Spread(x, 3)[kReversed],
      TensorEq(Flip(x, 1) * 7));
  EXPECT_THAT(Spread(Spread(x)[kReversed])[kReversed], TensorEq(x * 4));
}

TEST_P(RoutineTest, WritesOverItsInput) {
  const graph::Operands expected = Expected(Counting({4, 4}));
  for (const int index : {kReversed, kGram}) {
    Tensor<float> x = Counting({4, 4});
    Tensor<float> sums = Counting({4});
    const graph::Operands results = Spread(x);
    ASSERT_THAT(
        Assign({{x.Mut(), results[index]}, {sums.Mut(), results[kSums]}}),
        absl_testing::IsOk());
    EXPECT_THAT(x, TensorEq(expected[index]));
    EXPECT_THAT(sums, TensorEq(expected[kSums]));
  }
}

TEST_P(RoutineTest, GoesIntoAPlan) {
  const Expr x = Placeholder({10, 10}, DType::kF32, TestDevice());
  const graph::Operands results = Spread(x + 1);
  const Plan plan = Must(Compile({x}, {results[kGram] * 2, results[kSums]}));
  if (GetParam() == &kDeclined) {
    EXPECT_THAT(plan.Describe(), Not(HasSubstr("spread")));
  } else {
    EXPECT_THAT(plan.Describe(), HasSubstr("spread"));
    EXPECT_EQ(plan.num_kernels(), 3) << plan.Describe();
  }
  for (int run = 0; run < 4; ++run) {
    const Tensor<float> input = Must(Eval<float>(Counting({10, 10}) + run));
    const std::vector<Tensor<>> outputs = Must(plan.Run({input}));
    EXPECT_THAT(outputs[0], TensorEq(Expected(input + 1)[kGram] * 2));
    EXPECT_THAT(outputs[1], TensorEq(Expected(input + 1)[kSums]));
  }
}

TEST_P(RoutineTest, FailsWhatIsComputedFromIt) {
  if (GetParam() == &kDeclined)
    GTEST_SKIP() << "the decomposition checks nothing";
  const Tensor<float> x = Counting({20, 3});
  const auto read = [](const Expr& value) -> absl::Status {
    STRIDA_ASSIGN_OR_RETURN(const Tensor<float> result, Eval<float>(value));
    return result.ToVector().status();
  };
  EXPECT_THAT(ErrorOf(read(Spread(Where(x == 40, -1, x))[kGram] + 1)),
              HasSubstr("negative at [13,1]"));
  EXPECT_THAT(read(Spread(x)[kGram]), absl_testing::IsOk());
}

}  // namespace
}  // namespace strida
