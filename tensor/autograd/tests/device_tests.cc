// Every rule in f32 on the device, against f64 on the CPU, which
// differences_test.cc vouches for.

#include <cstddef>
#include <vector>

#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/autograd/grad.h"
#include "strida/tensor/autograd/tests/cases.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::autograd {
namespace {

std::vector<Tensor<>> Gradients(const Case& test, DType dtype,
                                const Device& device) {
  const std::vector<Expr> inputs = InputsOf(test, dtype, device);
  return Must(EvalAll(Grad(LossOf(test, inputs), inputs)));
}

using Rules = testing::TestWithParam<size_t>;

TEST_P(Rules, HoldInSinglePrecision) {
  const Case& test = Cases()[GetParam()];
  const std::vector<Tensor<>> wanted =
      Gradients(test, DType::kF64, CpuDevice());
  const std::vector<Tensor<>> found =
      Gradients(test, DType::kF32, test.needs_cpu ? CpuDevice() : TestDevice());
  for (size_t i = 0; i < found.size(); ++i) {
    EXPECT_EQ(found[i].dtype(), DType::kF32);
    const Expr error = Max(Abs(found[i].To(CpuDevice()) - wanted[i])) /
                       (1 + Max(Abs(wanted[i])));
    EXPECT_LT(Must(Must(Eval<double>(error)).ToVector())[0], 3e-5)
        << "input " << i;
  }
}

INSTANTIATE_TEST_SUITE_P(, Rules, testing::Range(size_t{0}, Cases().size()),
                         [](const auto& info) {
                           return Cases()[info.param].name;
                         });

}  // namespace
}  // namespace strida::autograd
