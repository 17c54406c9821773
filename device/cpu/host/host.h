#ifndef STRIDA_DEVICE_CPU_HOST_HOST_H_
#define STRIDA_DEVICE_CPU_HOST_HOST_H_

#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::internal::cpu {

bool SupportsRoutine(const backend::RoutineKernel& kernel);
// Lends the routine the threads, the memory and the product of `context`.
KernelOr Prepare(const backend::RoutineKernel& kernel, Context& context);

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_HOST_HOST_H_
