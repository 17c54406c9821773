#ifndef STRIDA_DEVICE_CPU_KERNELS_DIRECT_CONVOLUTION_H_
#define STRIDA_DEVICE_CPU_KERNELS_DIRECT_CONVOLUTION_H_

#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::internal::cpu {

// A convolution that copies no patches, or null if that would not be faster.
// Its sums have the same bits as those of the one that does.
KernelOr TryDirectConvolution(const backend::ConvolutionKernel& kernel,
                              Context& context);

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_KERNELS_DIRECT_CONVOLUTION_H_
