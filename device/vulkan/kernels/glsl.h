#ifndef STRIDA_DEVICE_VULKAN_KERNELS_GLSL_H_
#define STRIDA_DEVICE_VULKAN_KERNELS_GLSL_H_

// GLSL expressions for dtypes and ops, in terms of the functions in shaders/.

#include <cstdint>
#include <string>
#include <string_view>

#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"

namespace strida::vulkan::internal {

using ::strida::internal::ComputeDType;

// The type that holds a `dtype` in a shader.
std::string_view GlslType(DType dtype);

// The `dtype` whose bits are a uint or, if it has 64, a uvec2.
std::string FromBits(DType dtype, std::string_view bits);
std::string Constant(DType dtype, uint64_t bits);

// Op::kCast of the expression `x`.
std::string Cast(std::string_view x, DType from, DType to);

// The value of an instruction that has arguments. Instruction n is named "vn".
std::string Operation(const backend::Program& program,
                      const backend::Instruction& instruction);

// Whether the op, on floats, is in math.glsl.
bool NeedsMath(backend::Op op);

// What one run of the program costs: see Pass::work.
double ProgramWork(const backend::Program& program);
// What moving one element to or from memory costs.
inline constexpr double kMemoryWork = 32;

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_KERNELS_GLSL_H_
