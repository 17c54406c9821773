#ifndef STRIDA_DEVICE_CPU_KERNELS_DEPTHWISE_H_
#define STRIDA_DEVICE_CPU_KERNELS_DEPTHWISE_H_

#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::internal::cpu {

// Whether each input plane has a few filters of its own, with a compact window.
// As a matrix product that would spend its time copying patches.
bool IsDepthwise(const backend::ConvolutionKernel& kernel);

KernelOr PrepareDepthwise(const backend::ConvolutionKernel& kernel,
                          Context& context);

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_KERNELS_DEPTHWISE_H_
