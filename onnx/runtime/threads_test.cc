// One session, run by several threads at once from its first run on.

#include <cmath>
#include <thread>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/runtime/session.h"
#include "strida/onnx/runtime/test_models.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::onnx {
namespace {

// Calls `check` with numbers from 1 to 12, from threads that are out of step.
template <typename Check>
void FromManyThreads(Check check) {
  std::vector<std::jthread> threads;
  for (const int first : {0, 0, 3, 7}) {
    threads.emplace_back([=] {
      for (int i = first; i < first + 24; ++i) check(i % 12 + 1);
    });
  }
}

// There are more sizes than the session has room to keep plans for.
TEST(SessionThreads, SharePlansAndWeights) {
  const auto session = Load(
      "initializer { name: 'rows' data_type: 7 dims: 2 int64_data: [-1,2] }"
      "initializer { name: 'w' data_type: 1 dims: [2,2] float_data: [3,0,0,3] "
      "}" +
          Op("Reshape", "'x','rows'", "'pairs'") +
          Op("MatMul", "'pairs','w'", "'product'") +
          Op("Neg", "'product'", "'y'"),
      "", CpuDevice(), {.plan_cache_bytes = 20000});
  FromManyThreads([&](int rows) {
    EXPECT_THAT(RunOn(session, Counting(2 * rows)),
                TensorNear(Eval(Counting({rows, 2}) * -3), {}));
  });
}

TEST(SessionThreads, ShareTheBodyOfALoop) {
  const auto session = Load(Adding(Op("Less", "'next','limit'", "'more'")));
  FromManyThreads([&](int number) {
    const float step = static_cast<float>(number) + 10;
    EXPECT_THAT(RunOn(session, Must(Eval(Counting(1) + step))),
                TensorEq<float>({std::ceil(100 / step) * step}));
  });
}

}  // namespace
}  // namespace strida::onnx
