#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_COMPILER_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_COMPILER_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace strida::vulkan::internal {

// Compiles a compute shader, which may include the files of shaders/, to the
// bytes of its SPIR-V. Thread-safe.
absl::StatusOr<std::string> CompileShader(std::string_view source);

// Changes when one of those files does.
uint32_t ShaderFilesChecksum();

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_COMPILER_H_
