#ifndef STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_PANEL_CONVOLUTION_H_
#define STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_PANEL_CONVOLUTION_H_

#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::internal::cpu {

// Any convolution of bytes, as the product of the weights and packed patches.
KernelOr PreparePanelConvolution(const backend::ConvolutionKernel& kernel,
                                 Context& context);

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_PANEL_CONVOLUTION_H_
