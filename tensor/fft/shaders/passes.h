#ifndef STRIDA_TENSOR_FFT_SHADERS_PASSES_H_
#define STRIDA_TENSOR_FFT_SHADERS_PASSES_H_

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/shader_list.h"

namespace strida::fft::internal {

// The shaders of this folder.
absl::Span<const backend::ShaderFile> ShaderFiles();

// A Transform on Vulkan.
absl::Status AddTransformPasses(const backend::RoutineKernel& kernel,
                                backend::ShaderList& shaders);

}  // namespace strida::fft::internal

#endif  // STRIDA_TENSOR_FFT_SHADERS_PASSES_H_
