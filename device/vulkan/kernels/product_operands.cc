#include "strida/device/vulkan/kernels/product_operands.h"

#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "strida/device/vulkan/kernels/glsl.h"
#include "strida/device/vulkan/kernels/quantized.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/tensor/core/dtype.h"

namespace strida::vulkan::internal {

DType Factor::SumDType() const {
  if (quantized) return DType::kF32;
  return SizeOf(values.dtype) == 1 ? DType::kI32 : ComputeDType(values.dtype);
}

void BindFactor(Shader& shader, std::string_view name, const Factor& factor,
                const Run& run) {
  const std::string prefix = absl::AsciiStrToUpper(name);
  shader.Define(prefix + "_WIDTH", run.width);
  shader.Define(prefix + "_ALONG_DEPTH", run.along_depth ? "true" : "false");
  if (factor.quantized) {
    BindQuantized(shader, *factor.quantized, run.quad_axis);
    return;
  }
  const DType dtype = factor.values.dtype;
  const bool quads = run.width > 1;
  shader.Define(prefix + "_READER",
                factor.zero ? "READ_CENTERED" : "READ_PLAIN");
  shader.Define(prefix + "_BITS", quads ? "uvec4" : GlslType(dtype));
  shader.Define(prefix + "_LOAD",
                absl::StrCat(quads ? "load_quad_" : "load_", name));
  shader.Define(prefix + "_LANE(bits, lane)",
                quads ? FromBits(dtype, "bits[lane]") : "bits");
  shader.DefineCast(prefix + "_WIDEN", dtype, factor.SumDType());
  shader.Bind(name, factor.values, Access::kRead, run.quad_axis, run.width);
  if (factor.zero) {
    shader.Bind(absl::StrCat(name, "_zero"), *factor.zero, Access::kRead);
  }
}

}  // namespace strida::vulkan::internal
