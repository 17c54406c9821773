#ifndef STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_BYTE_CONVOLUTION_H_
#define STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_BYTE_CONVOLUTION_H_

#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::internal::cpu {

bool SupportsByteConvolutions(const Routines& routines);

// For a kernel that has `bytes`.
KernelOr PrepareByteConvolution(const backend::ConvolutionKernel& kernel,
                                Context& context);

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_BYTE_CONVOLUTION_H_
