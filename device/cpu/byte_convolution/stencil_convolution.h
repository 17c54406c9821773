#ifndef STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_STENCIL_CONVOLUTION_H_
#define STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_STENCIL_CONVOLUTION_H_

#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::internal::cpu {

// Whether groups have few and short filters, as depthwise ones do, so that it
// does not pay to pack their patches.
bool SuitsStencils(const backend::ConvolutionKernel& kernel);

// Such a convolution of bytes, a filter at a time.
KernelOr PrepareStencilConvolution(const backend::ConvolutionKernel& kernel,
                                   Context& context);

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_STENCIL_CONVOLUTION_H_
