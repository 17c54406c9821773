#ifndef STRIDA_TOOLS_GPU_KIT_KERNELS_H_
#define STRIDA_TOOLS_GPU_KIT_KERNELS_H_

// Single operations, checked at the size that is timed.

#include <vector>

#include "strida/tools/gpu_kit/workload.h"

namespace strida::gpu_kit {

// One for each family of kernels that a model's speed rests on.
std::vector<Workload> MainKernels(Size size);
std::vector<Workload> OtherKernels(Size size);

}  // namespace strida::gpu_kit

#endif  // STRIDA_TOOLS_GPU_KIT_KERNELS_H_
