#ifndef STRIDA_DEVICE_CPU_KERNELS_WINOGRAD_H_
#define STRIDA_DEVICE_CPU_KERNELS_WINOGRAD_H_

#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::internal::cpu {

// A 3 by 3 convolution in f32 with four ninths of the multiplications, or null
// if that would not be faster or there are too few channels to allow it. Its
// sums round differently from the others', so the choice rests on the shapes of
// one image and of the weights alone.
KernelOr TryWinograd(const backend::ConvolutionKernel& kernel,
                     Context& context);

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_KERNELS_WINOGRAD_H_
