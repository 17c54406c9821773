#ifndef STRIDA_DEVICE_VULKAN_TESTING_COMPARE_H_
#define STRIDA_DEVICE_VULKAN_TESTING_COMPARE_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/tensor.h"

namespace strida::vulkan {

// Computes `expr` into `result`, and returns the shader of each dispatch.
std::vector<std::string> ShadersOf(const Device& gpu, Tensor<>& result,
                                   const Expr& expr);

// Checks `function` of small whole numbers, on which it is exact, against the
// CPU. Returns the shaders that ran.
std::vector<std::string> Compare(
    const Device& gpu, DType dtype, const Shape& a, const Shape& b,
    absl::FunctionRef<Expr(const Expr&, const Expr&)> function);

}  // namespace strida::vulkan

#endif  // STRIDA_DEVICE_VULKAN_TESTING_COMPARE_H_
