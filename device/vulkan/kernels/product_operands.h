#ifndef STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_OPERANDS_H_
#define STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_OPERANDS_H_

// The host's side of product_operands.glsl.

#include <optional>
#include <string_view>

#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/quantized.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/tensor/core/dtype.h"

namespace strida::vulkan::internal {

// An operand of a product, as it is stored.
struct Factor {
  // In which its products are summed.
  DType SumDType() const;

  Array values;
  std::optional<Array> zero = {};                  // Subtracted from bytes.
  std::optional<QuantizedOperand> quantized = {};  // In place of `values`.
};

// The neighbouring elements that a thread reads at once.
struct Run {
  int width = 1;
  bool along_depth = false;
  int quad_axis = Shader::kNoQuads;  // Along which loads are wide.
};

// Binds the operand "a" or "b", and picks its reader.
void BindFactor(Shader& shader, std::string_view name, const Factor& factor,
                const Run& run);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_KERNELS_PRODUCT_OPERANDS_H_
