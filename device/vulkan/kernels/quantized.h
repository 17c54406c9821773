#ifndef STRIDA_DEVICE_VULKAN_KERNELS_QUANTIZED_H_
#define STRIDA_DEVICE_VULKAN_KERNELS_QUANTIZED_H_

// The host's side of quantized.glsl.

#include <cstdint>
#include <string_view>
#include <vector>

#include "strida/device/vulkan/kernels/shader.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"

namespace strida::vulkan::internal {

// A quantized matrix of k by n, whose parts are the launch's operands from
// `first_operand` on.
struct QuantizedOperand {
  struct Part {
    std::string_view name;
    DType dtype;
    int64_t size;
  };
  // Those that it has, in the order in which they are bound.
  std::vector<Part> Parts() const;

  backend::QuantizedMatrix matrix;
  int64_t k, n;
  int first_operand;
};

// Declares what quantized.glsl needs to read one column at once or, given the
// columns' axis as `quad_axis`, four.
void BindQuantized(Shader& shader, const QuantizedOperand& operand,
                   int quad_axis = Shader::kNoQuads);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_KERNELS_QUANTIZED_H_
