// Plans, their constants, and concurrent callers.

#include <algorithm>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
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

// Relu(x @ first) @ second, whose weights a backend may pack ahead.
struct Network {
  Network(Harness& h, DType dtype, Arrangement arrangement)
      : first(h.Upload(h.Whole(dtype, {530, 70}, -1, 1), arrangement)),
        second(h.Upload(h.Whole(dtype, {70, 19}, -1, 1), arrangement)) {}

  Expr operator()(const Expr& x) const {
    return MatMul(Maximum(MatMul(x, first.tensor), 0), second.tensor);
  }
  Array operator()(const Array& x) const {
    Array hidden = Product(x, first.host);
    for (double& value : hidden.values) {
      value = std::max(Rounded(value, x.dtype), 0.0);
    }
    return Product(hidden, second.host);
  }

  Operand first;
  Operand second;
};

void CheckPlan(Harness& h, DType dtype, const Shape& shape,
               Arrangement weights) {
  const Network network(h, dtype, weights);
  const Expr input = Placeholder(shape, dtype, h.device());
  const absl::StatusOr<Plan> plan = Compile({input}, {network(input)});
  if (!h.ExpectOk("Compile", plan.status())) return;
  for (const Arrangement arrangement : {kContiguous, kOffset, kTransposed}) {
    const Operand x = h.Upload(h.Whole(dtype, shape, -1, 1), arrangement);
    const Array expected = network(x.host);
    const Operand out =
        h.Upload(Array::Zeros(dtype, expected.shape), arrangement);
    const std::string label = absl::StrCat(
        Label("a plan of", x.host, arrangement), " by ", NameOf(weights));
    if (h.ExpectOk(label, plan->Run({x.tensor}, {out.tensor}))) {
      h.ExpectHolds(label, out, expected);
    }
  }
}

void PlansWithConstants(Harness& h) {
  for (const Arrangement weights : {kContiguous, kTransposed, kReversed}) {
    for (const Shape& shape : {Shape{1, 530}, Shape{37, 530}}) {
      CheckPlan(h, kF32, shape, weights);
    }
  }
  CheckPlan(h, kF32, {3, 5, 530}, kPadded);
  for (const DType dtype : h.Supported({kF16, kF64, kI32})) {
    CheckPlan(h, dtype, {9, 530}, kContiguous);
  }
}

void APlanWithBatchedConstants(Harness& h) {
  const Operand x = h.Upload(h.Whole(kF32, {3, 20, 40}, -4, 4));
  const Operand weights = h.Upload(h.Whole(kF32, {3, 40, 35}, -4, 4));
  const Expr input = Placeholder(x.host.shape, kF32, h.device());
  const absl::StatusOr<Plan> plan =
      Compile({input}, {MatMul(input, weights.tensor)});
  if (!h.ExpectOk("Compile", plan.status())) return;
  const absl::StatusOr<std::vector<Tensor<>>> results = plan->Run({x.tensor});
  if (!h.ExpectOk("Run", results.status())) return;
  h.ExpectRead("batched", results->front(), Product(x.host, weights.host));
}

// Eval may reuse a schedule, but never what it read from a tensor.
void EvalSeesChangedWeights(Harness& h) {
  const Operand x = h.Upload(h.Whole(kF32, {20, 64}, -4, 4));
  const Operand weights = h.Upload(Array::Zeros(kF32, {64, 64}));
  for (int run = 0; run < 3; ++run) {
    const Operand next = h.Upload(h.Whole(kF32, {64, 64}, -4, 4));
    h.ExpectOk("Assign", Assign(weights.tensor, next.tensor));
    h.Expect("MatMul", MatMul(x.tensor, weights.tensor),
             Product(x.host, next.host));
  }
}

void ConcurrentCallers(Harness& h) {
  const Network network(h, kF32, kContiguous);
  const Shape shape = {64, 530};
  const Expr input = Placeholder(shape, kF32, h.device());
  const absl::StatusOr<Plan> plan = Compile({input}, {network(input)});
  if (!h.ExpectOk("Compile", plan.status())) return;
  const auto call = [&](const Array& data) {
    const Array expected = network(data);
    for (int run = 0; run < 8; ++run) {
      const Operand x = h.Upload(data);
      const absl::StatusOr<std::vector<Tensor<>>> out = plan->Run({x.tensor});
      if (!h.ExpectOk("Run", out.status())) return;
      h.Expect("Eval", network(x.tensor), expected);
      h.ExpectRead("a shared plan", out->front(), expected);
      h.Expect("a large map", Max(BroadcastTo(x.tensor, {9, 64, 530}) * 1, 0),
               data);
    }
  };
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread(call, h.Whole(kF32, shape, -1, 1));
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace

std::vector<Test> PlanTests() {
  return {
      {"PlansWithConstants", PlansWithConstants},
      {"APlanWithBatchedConstants", APlanWithBatchedConstants},
      {"EvalSeesChangedWeights", EvalSeesChangedWeights},
      {"ConcurrentCallers", ConcurrentCallers},
  };
}

}  // namespace strida::conformance
