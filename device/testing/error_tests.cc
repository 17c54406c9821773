// Who gets the error of an index out of range. A device may give it at once, or
// to the readers of what depends on it: these tests accept either.

#include <cstddef>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/device/testing/arrangement.h"
#include "strida/device/testing/array.h"
#include "strida/device/testing/harness.h"
#include "strida/device/testing/tests.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"

namespace strida::conformance {
namespace {

using enum Arrangement;
using enum DType;

// A table of 3 rows, and indices for 2 of them.
struct Lookup {
  explicit Lookup(const Harness& h)
      : table(h.Upload(Array{kF32, {3, 2}, {1, 2, 3, 4, 5, 6}}).tensor),
        good(h.Upload(Array{kI32, 2, {2, 0}}).tensor),
        bad(h.Upload(Array{kI32, 2, {2, 7}}).tensor) {}

  Expr operator()(const Expr& indices) const { return Take(table, indices, 0); }

  TensorView<> table, good, bad;
  Array good_rows = {kF32, {2, 2}, {5, 6, 1, 2}};
};

absl::Status ReadAll(const TensorView<>& tensor) {
  std::vector<std::byte> bytes(tensor.shape().num_elements() *
                               SizeOf(tensor.dtype()));
  return tensor.ReadBytes(absl::MakeSpan(bytes));
}

absl::Status ReadAll(const absl::StatusOr<Tensor<>>& result) {
  return result.ok() ? ReadAll(result->View()) : result.status();
}

void ExpectFailed(std::string_view label, const absl::Status& status) {
  Harness::ExpectError(label, status, absl::StatusCode::kOutOfRange);
}

void AnErrorReachesOnlyItsReaders(Harness& h) {
  const Lookup lookup(h);
  const absl::StatusOr<Tensor<>> before = Eval(lookup(lookup.good));
  const absl::StatusOr<Tensor<>> failed = Eval(lookup(lookup.bad));
  h.Expect("earlier work", before, lookup.good_rows);
  h.Expect("later work", lookup(lookup.good), lookup.good_rows);
  h.ExpectOk("the indices", ReadAll(lookup.bad));
  ExpectFailed("the first read", ReadAll(failed));
  ExpectFailed("the second read", ReadAll(failed));
  h.ExpectOk("Wait, once it has been read", h.device().Wait());
}

void AnErrorTravelsThroughEveryKernel(Harness& h) {
  const Lookup lookup(h);
  const Expr x = Eval(lookup(lookup.bad));
  const Expr y = Eval(lookup(lookup.good));
  const Expr at = h.Upload(Array{kI32, 1, {1}}).tensor;
  const auto image = [](const Expr& e) { return Reshape(e, {1, 1, 2, 2}); };
  int number = 0;
  for (const Expr& expr : {x + 1,
                           Transpose(x),
                           Sum(x),
                           MatMul(x, y),
                           MatMul(y, x),
                           MatMul(y, y) + x,
                           Take(x, at, 0),
                           Take(y, AsType(x, kI32) * 0),
                           Scatter(x, {at}, 0),
                           Scatter(y, {at}, Sum(x)),
                           CumulativeSum(x, 0),
                           Sort(x),
                           Softmax(x),
                           LayerNorm(x),
                           LayerNorm(y, Sum(y, 0), Sum(x, 0)),
                           Conv(image(x), image(y)),
                           Conv(image(y), image(x)),
                           ScaledDotProductAttention(x, y, y),
                           ScaledDotProductAttention(y, x, y),
                           ScaledDotProductAttention(y, y, x)}) {
    ExpectFailed(absl::StrCat("expression ", number++), ReadAll(Eval(expr)));
  }
}

void WaitReportsAnErrorThatNobodyRead(Harness& h) {
  const Lookup lookup(h);
  const absl::Status dropped = Eval(lookup(lookup.bad)).status();
  // This may well get the memory of the result that was dropped.
  h.Expect("later work", lookup(lookup.good), lookup.good_rows);
  ExpectFailed("dropped", dropped.ok() ? h.device().Wait() : dropped);
  h.ExpectOk("the next Wait", h.device().Wait());

  const absl::StatusOr<Tensor<>> kept = Eval(lookup(lookup.bad));
  ExpectFailed("kept", kept.ok() ? h.device().Wait() : kept.status());
  ExpectFailed("a read after that Wait", ReadAll(kept));
}

// The join fills its temporary, and then its output, a column at a time.
void AGoodRunAfterABadOneIsGood(Harness& h) {
  const Lookup lookup(h);
  const Expr indices = Placeholder(2, kI32, h.device());
  const Expr rows = lookup(indices);
  const Expr sums = CumulativeSum(Concat({rows, rows * 2}, 1), 1);
  const absl::StatusOr<Plan> plan =
      Compile({indices}, {Concat({sums, rows}, 1)});
  if (!h.ExpectOk("Compile", plan.status())) return;
  const Array expected = {
      kF32, {2, 6}, {5, 11, 21, 33, 5, 6, 1, 3, 5, 9, 1, 2}};
  for (const Arrangement arrangement : {kContiguous, kPadded}) {
    const Operand out = h.Upload(Array::Zeros(kF32, {2, 6}), arrangement);
    const absl::Status status = plan->Run({lookup.bad}, {out.tensor});
    ExpectFailed("the bad run", status.ok() ? ReadAll(out.tensor) : status);
    h.ExpectOk("the good run", plan->Run({lookup.good}, {out.tensor}));
    h.ExpectHolds("the good run", out, expected);
  }
}

void ThreadsGetTheirOwnErrors(Harness& h) {
  const Lookup lookup(h);
  const Expr indices = Placeholder(2, kI32, h.device());
  const absl::StatusOr<Plan> plan = Compile({indices}, {lookup(indices) + 0.5});
  if (!h.ExpectOk("Compile", plan.status())) return;
  const auto run = [&](const TensorView<>& given) {
    const auto outputs = plan->Run({given});
    return outputs.ok() ? ReadAll(outputs->front().View()) : outputs.status();
  };
  constexpr int kRuns = 200;
  std::thread offender([&] {
    for (int i = 0; i < kRuns; ++i) ExpectFailed("bad", run(lookup.bad));
  });
  for (int i = 0; i < kRuns; ++i) h.ExpectOk("good", run(lookup.good));
  offender.join();
}

}  // namespace

std::vector<Test> ErrorTests() {
  return {
      {"AnErrorReachesOnlyItsReaders", AnErrorReachesOnlyItsReaders},
      {"AnErrorTravelsThroughEveryKernel", AnErrorTravelsThroughEveryKernel},
      {"WaitReportsAnErrorThatNobodyRead", WaitReportsAnErrorThatNobodyRead},
      {"AGoodRunAfterABadOneIsGood", AGoodRunAfterABadOneIsGood},
      {"ThreadsGetTheirOwnErrors", ThreadsGetTheirOwnErrors},
  };
}

}  // namespace strida::conformance
