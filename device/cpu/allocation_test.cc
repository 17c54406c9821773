#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"
#include "strida/tensor/tests/allocation_count.h"

namespace strida {
namespace {

TEST(CpuDevice, AWarmPlanAllocatesNothing) {
  const Device cpu = CpuDevice();
  const Shape shape = {4, 8, 48, 48};
  const Expr x = Placeholder(shape, DType::kF32, cpu);
  const auto weights = [&](const Shape& size) {
    return Eval(Ones(size, DType::kF32, cpu));
  };
  const auto bytes = [](const Expr& from) { return AsType(from, DType::kU8); };
  const std::vector<Expr> results = {
      Softmax(Relu(MatMul(x, weights({48, 100})) + 1)),
      LayerNorm(Conv(x, weights({8, 8, 3, 3}))),
      Conv(x, weights({64, 8, 3, 3})),
      MatMul(Reshape(x, {-1, 4}), weights({4, 4})) + 1,
      MatMul(x, Eval(AsType(weights({48, 100}), DType::kBF16))),
      MatMul(AsType(bytes(x), DType::kI32) - 3,
             AsType(Eval(bytes(weights({48, 100}))), DType::kI32) - 5),
      TopK(x, 2).values,
      Conv(x, weights({8, 1, 3, 3}), {.groups = 8}),
      ScaledDotProductAttention(x, x, x),
      Sum(Exp(x)),
      TakeAlongAxis(x, ArgSort(x), -1),
      Sort(Reshape(x, -1)),
      CumulativeSum(x + MatrixTranspose(x), 1)};
  Tensor<> state = weights({4, 4}).value();
  const auto plan =
      Compile({x}, results, {.updates = {{state, Transpose(state) + 1}}});
  ASSERT_TRUE(plan.ok()) << plan.status();
  const std::vector<TensorView<>> inputs = {
      weights({48, 48, 8, 4})->Transpose()};
  auto tensors = plan->Run(inputs).value();
  std::vector<TensorMut<>> outputs;
  outputs.reserve(tensors.size());
  for (Tensor<>& tensor : tensors) outputs.push_back(tensor.Mut());
  absl::Status status = plan->Run(inputs, outputs);

  const int64_t before = AllocationCount();
  for (int i = 0; i < 5; ++i) status.Update(plan->Run(inputs, outputs));
  const int64_t after = AllocationCount();
  EXPECT_TRUE(status.ok()) << status;
  EXPECT_GT(before, 0);
  EXPECT_EQ(after, before);
}

}  // namespace
}  // namespace strida
