#ifndef STRIDA_DEVICE_CPU_QUANTIZED_QUANTIZED_PRODUCT_H_
#define STRIDA_DEVICE_CPU_QUANTIZED_QUANTIZED_PRODUCT_H_

#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::internal::cpu {

bool HasQuantizedProducts(const Routines& routines);
// For a kernel that has `b_quantized`.
KernelOr PrepareQuantizedProduct(const backend::MatMulKernel& kernel,
                                 Context& context);

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_QUANTIZED_QUANTIZED_PRODUCT_H_
