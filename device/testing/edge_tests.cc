// Edges that tensor libraries have got wrong. NaN in reductions and sorts, and
// indices out of range, are with their kernels' tests.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/device/testing/arrangement.h"
#include "strida/device/testing/array.h"
#include "strida/device/testing/harness.h"
#include "strida/device/testing/tests.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"

namespace strida::conformance {
namespace {

using enum Arrangement;
using enum DType;

constexpr absl::StatusCode kInvalid = absl::StatusCode::kInvalidArgument;

void ReductionsOverEmptyAxes(Harness& h) {
  const Expr x = h.Upload(Array::Zeros(kF32, {2, 0})).tensor;
  h.Expect({
      {"Sum", Sum(x, 1), Array{kF32, 2, {0, 0}}},
      {"Prod", Prod(x, 1), Array{kF32, 2, {1, 1}}},
      {"Mean", Mean(x, 1), Array{kF32, 2, {NAN, NAN}}},
      {"All", All(x), Array{kBool, {}, {1}}},
      {"Any", Any(x), Array{kBool, {}, {0}}},
      {"Max of no lanes", Max(x, 0), Array{kF32, 0}},
      {"CumulativeSum", CumulativeSum(x, 1), Array{kF32, {2, 0}}},
      {"Sort", Sort(x), Array{kF32, {2, 0}}},
      {"Softmax", Softmax(x), Array{kF32, {2, 0}}},
      {"MatMul", MatMul(x, Transpose(x)) + 1,
       Array{kF32, {2, 2}, {1, 1, 1, 1}}},
  });
  for (const Expr& expr : {Min(x, 1), Max(x), ArgMin(x, 1), ArgMax(x)}) {
    h.ExpectError("an extreme of nothing", h.Run(expr), kInvalid);
  }
}

void AssignReadsBeforeItWrites(Harness& h) {
  constexpr int64_t kSide = 300;
  const Operand a = h.Upload(h.Whole(kF32, {kSide, kSide}, -99, 99));
  Array symmetric = a.host;
  for (int64_t i = 0; i < symmetric.size(); ++i) {
    symmetric.values[i] += a.host.values[i % kSide * kSide + i / kSide];
  }
  h.ExpectOk("Assign", Assign(a.tensor, a.tensor + Transpose(a.tensor)));
  h.ExpectHolds("a = a + Transpose(a)", a, symmetric);

  const Operand v = h.Upload(h.Whole(kI32, 70'000, -99, 99));
  Array moved = v.host;
  std::copy(v.host.values.begin(), v.host.values.end() - 1,
            moved.values.begin() + 1);
  std::ranges::reverse(moved.values);
  h.ExpectOk("shift", Assign(v.tensor.Slice({Range(1, {})}),
                             v.tensor.Slice({Range({}, -1)})));
  h.ExpectOk("flip", Assign(v.tensor, Flip(v.tensor)));
  h.ExpectHolds("v[1:] = v[:-1], then v = v[::-1]", v, moved);
}

void AnOutputThatOverlapsItselfIsAnError(Harness& h) {
  const Operand out = h.Upload(h.Whole(kF32, {3, 4}, 1, 9), kBroadcastFirst);
  h.ExpectError("Assign", Assign(out.tensor, 0), kInvalid, "overlap");
  h.ExpectRead("the output", out.tensor, out.host);
}

void EmptyAndReversedSlices(Harness& h) {
  const Operand x = h.Upload({kI32, {2, 3}, {0, 1, 2, 3, 4, 5}});
  const Range backward({}, {}, -1);
  h.Expect({
      {"[::-1, ::-2]", x.tensor.Slice({backward, Range({}, {}, -2)}) + 1,
       Array{kI32, {2, 2}, {6, 4, 3, 1}}},
      {"[:, 2:1]", x.tensor.Slice({kAll, Range(2, 1)}) + 1,
       Array{kI32, {2, 0}}},
      {"[9:]", x.tensor.Slice({Range(9, {})}) + 1, Array{kI32, {0, 3}}},
      {"[0:1:-1]", x.tensor.Slice({Range(0, 1, -1)}), Array{kI32, {0, 3}}},
  });
  h.ExpectOk("Assign", Assign(x.tensor.Slice({kAll, Range(-9, {}, -1)}), 7));
  h.ExpectHolds("after assigning to an empty slice", x, x.host);
}

void SumsExceedTheInputType(Harness& h) {
  const auto repeated = [&](DType dtype, double value) {
    return h.Upload(Broadcast({dtype, {}, {value}}, {5000, 2})).tensor;
  };
  h.Expect("u8", Sum(repeated(kU8, 255)), {kU64, {}, {2'550'000}});
  if (!h.Supports(kF16)) return;
  // In f16 the running sum would stop at 2048, and overflow for the mean.
  h.Expect("f16", Sum(repeated(kF16, 1), 0), {kF16, 2, {5000, 5000}});
  h.Expect("f16 mean", Mean(repeated(kF16, 1000)), {kF16, {}, {1000}});
  h.Expect("f16 as f32", Sum(repeated(kF16, 1000), {}, false, kF32),
           {kF32, {}, {1e7}});
}

void UndefinedInCIsDefinedHere(Harness& h) {
  constexpr double kMin = -0x1p31;
  constexpr double kMax = 0x1p31 - 1;
  const auto i32 = [](std::vector<double> values) {
    return Array{kI32, 4, std::move(values)};
  };
  const Expr x = h.Upload(i32({7, -7, kMin, kMin})).tensor;
  const Expr divisor = h.Upload(i32({0, 0, -1, 0})).tensor;
  const Expr count = h.Upload(i32({32, 33, -1, 1000})).tensor;
  const Expr floats = h.Upload({kF32, 4, {NAN, INFINITY, -1e30, -0.9}}).tensor;
  h.Expect({
      {"FloorDivide", FloorDivide(x, divisor), i32({0, 0, kMin, 0})},
      {"Remainder", Remainder(x, divisor), i32({0, 0, 0, 0})},
      {"by the scalar 0", FloorDivide(x, 0), i32({0, 0, 0, 0})},
      {"by the scalar -1", FloorDivide(x, -1), i32({-7, 7, kMin, kMin})},
      {"left shift", BitwiseLeftShift(x, count), i32({0, 0, 0, 0})},
      {"right shift", BitwiseRightShift(x, count), i32({0, -1, -1, -1})},
      {"cast", AsType(floats, kI32), i32({0, kMax, kMin, 0})},
  });
}

void RankZero(Harness& h) {
  const Operand x = h.Upload({kF32, {}, {-3}}, kOffset);
  h.Expect({{"Abs", Abs(x.tensor) * 2, Array{kF32, {}, {6}}},
            {"Sum", Sum(x.tensor), x.host},
            {"ArgMax", ArgMax(x.tensor), Array{kI64, {}, {0}}}});
  h.ExpectAssigned("Assign", x.tensor + 1, {kF32, {}, {-2}}, kOffset);
}

// No two axes of the operands can be merged.
void RankTwelve(Harness& h) {
  const Shape shape = {2, 3, 2, 2, 2, 2, 3, 2, 2, 2, 2, 2};
  const Operand x = h.Upload(h.Whole(kF32, shape, -9, 9), kTransposed);
  const Operand y = h.Upload(h.Whole(kF32, shape, -9, 9));
  Array difference = x.host;
  for (int64_t i = 0; i < difference.size(); ++i) {
    difference.values[i] -= y.host.values[i];
  }
  h.ExpectAssigned("x - y", x.tensor - y.tensor, difference, kReversed);

  const Dims axes = {0, 2, 4, 6, 8, 10};
  Array sums{kF32, {3, 2, 2, 2, 2, 2}};
  for (const std::vector<int64_t>& lane : Lanes(shape, axes)) {
    sums.values.push_back(0);
    for (const int64_t i : lane) sums.values.back() += difference.values[i];
  }
  h.Expect("Sum", Sum(x.tensor - y.tensor, axes), sums);
}

void AChainOfAHundredThousandOperators(Harness& h) {
  const Expr one = h.Upload({kI32, 3, {1, 2, 3}}).tensor;
  Expr chain = one;
  for (int i = 0; i < 100'000; ++i) chain = chain + one;
  h.Expect("the chain", chain, {kI32, 3, {100'001, 200'002, 300'003}});
}

void ASharedSubexpressionIsComputedOnce(Harness& h) {
  // As a tree this has 2^100 leaves.
  Expr doubled = h.Upload({kF32, 2, {1, -3}}).tensor;
  for (int i = 0; i < 100; ++i) doubled = doubled + doubled;
  h.Expect("doubling", doubled, {kF32, 2, {0x1p100, -0x3p100}});

  const Expr x = Placeholder({8, 8}, kF32, h.device());
  const Expr product = MatMul(x, x);
  const absl::StatusOr<Plan> plan =
      Compile({x}, {product + Transpose(product)});
  if (!h.ExpectOk("Compile", plan.status())) return;
  h.ExpectTrue("one product and one sum in\n" + plan->Describe(),
               plan->num_kernels() == 2);
}

}  // namespace

std::vector<Test> EdgeTests() {
  return {
      {"ReductionsOverEmptyAxes", ReductionsOverEmptyAxes},
      {"AssignReadsBeforeItWrites", AssignReadsBeforeItWrites},
      {"AnOutputThatOverlapsItselfIsAnError",
       AnOutputThatOverlapsItselfIsAnError},
      {"EmptyAndReversedSlices", EmptyAndReversedSlices},
      {"SumsExceedTheInputType", SumsExceedTheInputType},
      {"UndefinedInCIsDefinedHere", UndefinedInCIsDefinedHere},
      {"RankZero", RankZero},
      {"RankTwelve", RankTwelve},
      {"AChainOfAHundredThousandOperators", AChainOfAHundredThousandOperators},
      {"ASharedSubexpressionIsComputedOnce",
       ASharedSubexpressionIsComputedOnce},
  };
}

}  // namespace strida::conformance
