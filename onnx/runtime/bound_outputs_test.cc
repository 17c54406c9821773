#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/runtime/session.h"
#include "strida/onnx/runtime/test_models.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/tensor.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::onnx {
namespace {

using ::testing::HasSubstr;

Values RunInto(const absl::StatusOr<Session>& session, const TensorView<>& x,
               const TensorMut<>& y, RunOptions options = {}) {
  options.outputs = {{"y", y}};
  return Must(Must(session).Run({{"x", x}}, options));
}

TEST(BoundOutputs, AreWrittenWhereTheyLie) {
  const auto session = Load(Op("Neg", "'x'", "'y'"));
  for (const absl::Time deadline :
       {absl::InfiniteFuture(), absl::Now() + absl::Hours(1)}) {
    Tensor<float> memory = Counting(6);
    Values outputs = RunInto(session, Counting(3),
                             Must(memory.Mut().Slice({Range({}, {}, -2)})),
                             {.deadline = deadline});
    EXPECT_THAT(memory, TensorEq<float>({0, -2, 2, -1, 4, 0}));
    ASSERT_EQ(memory.Mut().Set({5}, 9), absl::OkStatus());
    EXPECT_THAT(outputs["y"].tensor(), TensorEq<float>({9, -1, -2}));
  }
}

TEST(BoundOutputs, WaitForWhatStillReadsTheirMemory) {
  // NonZero runs alone, so `z` is computed in a later part than `y`.
  const auto session =
      Load(Op("Neg", "'x'", "'y'") + Op("NonZero", "'y'", "'at'") +
           Op("Gather", "'x','at'", "'z'") + "output { name: 'z' }");
  Tensor<float> x = Counting(3);
  Values outputs = RunInto(session, x, x);
  EXPECT_THAT(x, TensorEq<float>({0, -1, -2}));
  EXPECT_THAT(outputs["z"].tensor(), TensorEq<float>({1, 2}, {1, 2}));
}

TEST(BoundOutputs, LeaveAnInputThatIsPassedOnAsItWas) {
  for (const std::string& passing :
       {Op("Identity", "'x'", "'z'") + "output { name: 'z' }",
        std::string("output { name: 'x' }")}) {
    Tensor<float> x = Counting(3);
    Values outputs = RunInto(Load(Op("Neg", "'x'", "'y'") + passing), x, x);
    EXPECT_THAT(x, TensorEq<float>({0, -1, -2}));
    outputs.erase("y");
    EXPECT_THAT(outputs.begin()->second.tensor(), TensorEq<float>({0, 1, 2}));
  }
}

// A subgraph numbers its slots afresh.
TEST(BoundOutputs, TakeTheResultOfALoop) {
  Tensor<float> x = Must(AsArray<float>({30}, 1, CpuDevice()));
  RunInto(Load(Adding(Op("Less", "'next','limit'", "'more'"))), x, x);
  EXPECT_THAT(x, TensorEq<float>({120}));
}

TEST(BoundOutputs, MistakesAreNamed) {
  const Session session = Must(Load(Op("Neg", "'x'", "'y'")));
  const auto error = [&](const std::string& name, const TensorMut<>& tensor) {
    return ErrorOf(
        session.Run({{"x", Counting(3)}}, {.outputs = {{name, tensor}}}));
  };
  Tensor<float> four = Counting(4);
  Tensor<int32_t> whole = Counting<int32_t>(3);
  Tensor<> elsewhere = Must(Empty(3, DType::kF32, Must(OpenCpuDevice({}))));
  EXPECT_THAT(error("z", four), HasSubstr("no output 'z'"));
  EXPECT_THAT(error("y", four),
              HasSubstr("'y' is f32[3], but its tensor is f32[4]"));
  EXPECT_THAT(error("y", whole), HasSubstr("but its tensor is i32[3]"));
  EXPECT_THAT(error("y", elsewhere), HasSubstr("but the session on"));
  EXPECT_THAT(error("y", TensorMut<>()), HasSubstr("has no value"));
}

}  // namespace
}  // namespace strida::onnx
