#ifndef STRIDA_DEVICE_CPU_KERNELS_TINY_PRODUCTS_H_
#define STRIDA_DEVICE_CPU_KERNELS_TINY_PRODUCTS_H_

#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::internal::cpu {

// Whether one axis counts many rows of the output, each too short and too
// shallow to pay for a register tile: a batch of 4 by 4 matrices, say, or a
// list of points that one such matrix transforms.
bool AreTinyProducts(const backend::MatMulKernel& kernel);

KernelOr PrepareTinyProducts(const backend::MatMulKernel& kernel,
                             Context& context);

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_KERNELS_TINY_PRODUCTS_H_
