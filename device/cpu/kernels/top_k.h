#ifndef STRIDA_DEVICE_CPU_KERNELS_TOP_K_H_
#define STRIDA_DEVICE_CPU_KERNELS_TOP_K_H_

#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::internal::cpu {

// Whether only a few of each row's indices are wanted.
bool IsTopK(const backend::SortKernel& kernel);

KernelOr PrepareTopK(const backend::SortKernel& kernel, Context& context);

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_KERNELS_TOP_K_H_
