#ifndef STRIDA_DEVICE_CPU_KERNELS_TINY_PRODUCTS_H_
#define STRIDA_DEVICE_CPU_KERNELS_TINY_PRODUCTS_H_

#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::internal::cpu {

// Whether the output's rows are too short and too shallow to pay for a register
// tile: 4 by 4 matrices, say, or a list of points that one such matrix
// transforms. The batch has no say, since these sums round in their own way.
bool HasTinyRows(const backend::MatMulKernel& kernel);
// Whether it has, in dtypes and strides that suit PrepareTinyProducts.
bool AreTinyProducts(const backend::MatMulKernel& kernel);

KernelOr PrepareTinyProducts(const backend::MatMulKernel& kernel,
                             Context& context);

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_KERNELS_TINY_PRODUCTS_H_
