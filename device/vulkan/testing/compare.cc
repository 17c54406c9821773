#include "strida/device/vulkan/testing/compare.h"

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "gmock/gmock.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/vulkan/testing/support.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/tensor.h"
#include "strida/tensor/testing/matchers.h"

namespace strida::vulkan {

std::vector<std::string> ShadersOf(const Device& gpu, Tensor<>& result,
                                   const Expr& expr) {
  std::vector<std::string> shaders;
  for (const KernelTime& time : Must(Profile(gpu, [&] {
         result = Must(Eval(expr));
         return absl::OkStatus();
       }))) {
    shaders.insert(shaders.end(), time.dispatches, time.name);
  }
  return shaders;
}

std::vector<std::string> Compare(
    const Device& gpu, DType dtype, const Shape& a, const Shape& b,
    absl::FunctionRef<Expr(const Expr&, const Expr&)> function) {
  const auto random = [&](const Shape& shape, int seed) {
    return Must(Eval(AsType(
        RandomIntegers(-2, 3, shape, DType::kI32, CpuDevice(), seed), dtype)));
  };
  const Tensor<> x = random(a, 1), y = random(b, 2);
  Tensor<> result;
  std::vector<std::string> shaders =
      ShadersOf(gpu, result, function(x.To(gpu), y.To(gpu)));
  EXPECT_THAT(result.To(CpuDevice()), TensorEq(function(x, y)));
  return shaders;
}

}  // namespace strida::vulkan
